constexpr unsigned offset = 100;
