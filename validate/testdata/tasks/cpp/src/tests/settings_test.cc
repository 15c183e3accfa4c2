#include <string.h>

#include "settings.h"

using settings::Store;

static int Run(Store& store, const char* script) {
  return settings::RunScript(store, script, strlen(script));
}

static const struct {
  const char* name;
  bool (*passes)(Store&);
} kTests[] = {
    {"SetReplacesValue",
     [](Store& s) { return Run(s, "set w 1\nset w 2") == 0 && s.Find({"w"})->value == 2; }},
    {"ReportsBadLine", [](Store& s) { return Run(s, "# size\nset w 1\nset h tall") == 3; }},
    {"ShowNeedsSetting", [](Store& s) { return !s.Show({"a"}, {"w"}); }},
    {"UnsetForgetsSetting",
     [](Store& s) { return Run(s, "set w 1\nunset w") == 0 && !s.Find({"w"}); }},
    {"UnsetClosesView",
     [](Store& s) { return Run(s, "set w 1\nshow a w\nunset w") == 0 && s.CountViews() == 0; }},
    {"HideKeepsSetting",
     [](Store& s) { return Run(s, "set w 1\nshow a w\nhide a") == 0 && s.Find({"w"}); }},
};

// Prints what GoogleTest prints.
int main() {
  int count = sizeof kTests / sizeof kTests[0];
  int passed = 0;
  printf("[==========] Running %d tests from 1 test suite.\n", count);
  for (const auto& test : kTests) {
    printf("[ RUN      ] Store.%s\n", test.name);
    fflush(stdout);
    Store store;
    bool ok = test.passes(store);
    printf("[%s] Store.%s (0 ms)\n", ok ? "       OK " : "  FAILED  ", test.name);
    passed += ok;
  }
  printf("[==========] %d tests from 1 test suite ran. (0 ms total)\n", count);
  printf("[  PASSED  ] %d tests.\n", passed);
  return passed != count;
}
