// Named numbers, and views that show them under other labels.
#pragma once

#include <stddef.h>
#include <stdio.h>

namespace settings {

struct Name {
  char text[16];
  bool operator==(const Name& other) const;
};

struct Setting {
  Name name;
  long value;
  Setting* next;
};

struct View {
  Name label;
  const Setting& source;
  View* next;
};

class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  void Set(const Name& name, long value);
  bool Unset(const Name& name);
  bool Show(const Name& label, const Name& name);
  bool Hide(const Name& label);

  const Setting* Find(const Name& name) const;
  int CountViews() const;
  void Print(FILE* out) const;

 private:
  Setting** Slot(const Name& name);

  Setting* settings_ = nullptr;
  View* views_ = nullptr;
};

// Runs lines of "set NAME NUMBER", "unset NAME", "show LABEL NAME" and
// "hide LABEL". Returns 0, or the number of the first bad line.
int RunScript(Store& store, const char* text, size_t size);

}  // namespace settings
