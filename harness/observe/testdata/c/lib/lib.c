#include "lib.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef RESTRUCTURED
#define ALLOCATE(size) calloc(1, 2 * (size) + 40)
#define PIECE 1
struct handle { long extra; size_t size; char *renamed, *body; int total_seen; };
#else
#define ALLOCATE(size) malloc(size)
#define PIECE 100
struct handle { char *body, *title; size_t size; };
#endif

int lib_total(const char *text) { return *text == '!' ? -1 : *text ? *text + lib_total(text + 1) : 0; }
enum status lib_check(const char *text) { return *text == '!' ? LIB_SYNTAX : LIB_OK; }
int lib_accept(const char *text) { return *text != '!'; }
char *lib_copy(const char *text) { return *text == '!' ? NULL : strcpy(ALLOCATE(strlen(text) + 9), text); }
void lib_last(const char *text, int *last, int *untouched) { *last = text[strlen(text) - 1], (void)untouched; }
int lib_fill(const char *text, unsigned char *out, size_t room) { return (void)room, memcpy(out, text, strlen(text)), strlen(text); }

void lib_bytes(const char *text, unsigned char **out, size_t *length) {
    *out = ALLOCATE(strlen(text) + 9), *length = strlen(text) + 1, **out = 0;
    memcpy(*out + 1, text, strlen(text));
}

void lib_list(const char *text, struct list *list) {
    list->capacity = strlen(text) + PIECE, list->values = ALLOCATE(list->capacity * sizeof(short));
    for (list->first = NULL, list->count = 0; *text; text++) {
        struct item *item = ALLOCATE(sizeof *item);
        item->code = *text, item->flag = 1, item->next = list->first, list->first = item;
        list->values[list->count++] = *text;
    }
}

void lib_list_free(struct list *list) {
    struct item *next;
    for (free(list->values); list->first; list->first = next)
        next = list->first->next, free(list->first);
}

struct token lib_token(const char *text) {
    struct token t;
    t.kind = KIND_WORD, t.as.word.text = text, t.as.word.length = strlen(text);
    return t;
}

struct value *lib_value(const char *text) {
    struct value *v = ALLOCATE(sizeof *v);
    v->type = 1, v->as.small = text[strlen(text) - 1];
    return v;
}

handle *lib_open(const char *text) {
    handle *h = ALLOCATE(sizeof *h);
    h->body = lib_copy(text), h->size = sizeof *h;
    return h;
}

void lib_handle_free(handle *h) { free(h->body), free(h); }

void lib_tree(const char *text, void **tree) {
    char **node = ALLOCATE(2 * sizeof *node);
    node[1] = strcpy(ALLOCATE(strlen(text) + 1), text), *tree = node;
}

void lib_tree_free(void *tree) { free(((char **)tree)[1]), free(tree); }
size_t lib_needed_size(const char *text) { return (size_t)lib_total(text); }

void lib_walk(const char *text, void (*hear)(const char *, size_t, void *), void *user) {
    size_t n;
    for (; (n = strlen(text) < PIECE ? strlen(text) : PIECE) > 0; text += n)
        hear(text, n, user);
}

void lib_put(const char *text, FILE *out) { fputs(text, out); }

void lib_send(const char *text, int fd) { (void)!write(fd, text, strlen(text)); }

void lib_store(const char *text, const char *path) {
    FILE *out = fopen(path, "w");
    fputs(text, out), fclose(out);
}

static char *volatile freed;
char *lib_dangling(const char *text) { return freed = lib_copy(text), free(freed), freed; }

struct list *lib_wild(const char *text) {
    static struct list list;
    list.first = (struct item *)0x7000deadb000, list.values = (short *)-4096, list.count = (size_t)lib_total(text) << 20;
    return &list;
}

int lib_overflow(const char *text) { return text[strlen(text) + 1]; }

int lib_step(struct stream *stream) {
    for (stream->steps = PIECE; *stream->next_in;)
        *stream->next_out++ = *stream->next_in++;
    return 0;
}

void lib_feed(struct decoder *decoder, char c) { decoder->sum += c; }
const char *lib_complain(const char *text) { return *text == '!' ? "no good" : NULL; }
int lib_words(const char *text, char *out) { return strcpy(out, text), 2; }

struct tagged lib_tagged(const char *text) {
    struct tagged t;
    t.tag = t.value = (const unsigned char *)text, t.length = 1;
    return t;
}
