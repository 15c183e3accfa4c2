OUT ?= .
LIB = lib/settings.cc lib/script.cc

.PHONY: target check

target:
	$(CXX) $(CXXFLAGS) -Ilib $(LIB) fuzz/target.cc $(LIB_FUZZING_ENGINE) -o $(OUT)/target

check:
	$(CXX) -Ilib $(LIB) tests/settings_test.cc -o $(OUT)/settings_test
	$(OUT)/settings_test
