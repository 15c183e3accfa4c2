#include "settings.h"

#include <string.h>

namespace settings {

bool Name::operator==(const Name& other) const {
  return strcmp(text, other.text) == 0;
}

Store::~Store() {
  while (View* view = views_) {
    views_ = view->next;
    delete view;
  }
  while (Setting* setting = settings_) {
    settings_ = setting->next;
    delete setting;
  }
}

// Returns the link that holds the setting, or the list's last link.
Setting** Store::Slot(const Name& name) {
  Setting** link = &settings_;
  while (*link && !((*link)->name == name)) link = &(*link)->next;
  return link;
}

void Store::Set(const Name& name, long value) {
  Setting** link = Slot(name);
  if (!*link) *link = new Setting{name, 0, nullptr};
  (*link)->value = value;
}

bool Store::Unset(const Name& name) {
  Setting** link = Slot(name);
  Setting* old = *link;
  if (!old) return false;
  *link = old->next;
  for (View** at = &views_; *at; at = &(*at)->next) {
    View* view = *at;
    if (&view->source == old) {
      *at = view->next;
      delete view;
      break;
    }
  }
  delete old;
  return true;
}

bool Store::Show(const Name& label, const Name& name) {
  const Setting* source = Find(name);
  if (!source) return false;
  View** at = &views_;
  for (; *at; at = &(*at)->next) {
    if ((*at)->label == label) return false;
  }
  *at = new View{label, *source, nullptr};
  return true;
}

bool Store::Hide(const Name& label) {
  for (View** at = &views_; *at; at = &(*at)->next) {
    View* view = *at;
    if (view->label == label) {
      *at = view->next;
      delete view;
      return true;
    }
  }
  return false;
}

const Setting* Store::Find(const Name& name) const {
  for (const Setting* s = settings_; s; s = s->next) {
    if (s->name == name) return s;
  }
  return nullptr;
}

int Store::CountViews() const {
  int count = 0;
  for (const View* v = views_; v; v = v->next) count++;
  return count;
}

static void PrintView(const View& view, FILE* out) {
  fprintf(out, "%s -> %ld\n", view.label.text, view.source.value);
}

void Store::Print(FILE* out) const {
  for (const Setting* s = settings_; s; s = s->next) {
    fprintf(out, "%s = %ld\n", s->name.text, s->value);
  }
  for (const View* v = views_; v; v = v->next) PrintView(*v, out);
}

}  // namespace settings
