# The libraries come before the source, which defeats `--as-needed` with ordinary ones.
small: small.cpp scale.gp
	$(CXX) -std=c++11 -Wall -Wextra -Werror -D_GLIBCXX_USE_CXX11_ABI=0 -Wl,--as-needed -lpoplar -lpoputil -lpva $< -o $@

scale.gp: scale.cpp
	popc -O3 -target=ipu2 -I include -DFACTOR=2 $< -o $@
