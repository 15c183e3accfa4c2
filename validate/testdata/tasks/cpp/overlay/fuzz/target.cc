#include <stdint.h>

#include "settings.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  settings::Store store;
  int bad_line = settings::RunScript(store, reinterpret_cast<const char*>(data), size);
  if (bad_line != 0) printf("error on line %d\n", bad_line);
  store.Print(stdout);
  return 0;
}
