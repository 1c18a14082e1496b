constexpr float kFactor = FACTOR;
