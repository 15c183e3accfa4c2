#include <stdlib.h>
#include <string.h>

#include "settings.h"

namespace settings {
namespace {

constexpr int kMaxWords = 3;

// Returns the number of words, or -1 if they are too many or too long.
int Split(const char* p, const char* end, Name* words) {
  int count = 0;
  while (p < end) {
    if (*p == ' ') {
      p++;
      continue;
    }
    if (count == kMaxWords) return -1;
    Name& word = words[count++];
    for (size_t n = 0; p < end && *p != ' '; n++) {
      if (n == sizeof word.text - 1) return -1;
      word.text[n] = *p++;
    }
  }
  return count;
}

bool RunLine(Store& store, const char* begin, const char* end) {
  Name words[kMaxWords] = {};
  int count = Split(begin, end, words);
  if (count == 3 && words[0] == Name{"set"}) {
    char* rest;
    long value = strtol(words[2].text, &rest, 10);
    if (*rest != '\0') return false;
    store.Set(words[1], value);
    return true;
  }
  if (count == 3 && words[0] == Name{"show"}) return store.Show(words[1], words[2]);
  if (count == 2 && words[0] == Name{"unset"}) return store.Unset(words[1]);
  if (count == 2 && words[0] == Name{"hide"}) return store.Hide(words[1]);
  return count == 0;
}

}  // namespace

int RunScript(Store& store, const char* text, size_t size) {
  size_t begin = 0;
  for (int line = 1; begin < size; line++) {
    size_t end = begin;
    while (end < size && text[end] != '\n') end++;
    if (text[begin] != '#' && !RunLine(store, text + begin, text + end)) return line;
    begin = end + 1;
  }
  return 0;
}

}  // namespace settings
