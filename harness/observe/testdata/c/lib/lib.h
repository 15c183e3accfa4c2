/* A library of many shapes. Each function gives back the text that it is handed.
   With RESTRUCTURED it does the same with other layouts, names and allocations. */
#include <stddef.h>
#include <stdio.h>

enum status { LIB_OK, LIB_SYNTAX };
enum kind { KIND_NUMBER, KIND_WORD };

struct item {
#ifdef RESTRUCTURED
    struct item *last;
    long code;
    char flag;
#else
    char flag;
    int code;
#endif
    struct item *next;
};

struct list {
#ifdef RESTRUCTURED
    int added;
#endif
    struct item *first;
    short *values;
    size_t count, capacity;
};

struct token {
    enum kind kind;
    union {
        long number;
        struct { const char *text; size_t length; } word;
    } as;
};

struct value { int type; union { char small; long number; char *text; } as; };

struct tagged { const unsigned char *tag, *value; size_t length; };

struct decoder { int sum; };

struct stream { const char *next_in; unsigned char *next_out; int steps; };

typedef struct handle handle;

int lib_total(const char *text);
enum status lib_check(const char *text);
int lib_accept(const char *text);
char *lib_copy(const char *text);
void lib_last(const char *text, int *last, int *untouched);
int lib_fill(const char *text, unsigned char *out, size_t room);
void lib_bytes(const char *text, unsigned char **out, size_t *length);
void lib_list(const char *text, struct list *list);
void lib_list_free(struct list *list);
struct token lib_token(const char *text);
struct value *lib_value(const char *text);
struct tagged lib_tagged(const char *text);
handle *lib_open(const char *text);
void lib_handle_free(handle *h);
void lib_tree(const char *text, void **tree);
void lib_tree_free(void *tree);
size_t lib_needed_size(const char *text);
void lib_walk(const char *text, void (*hear)(const char *, size_t, void *), void *user);
void lib_put(const char *text, FILE *out);
void lib_send(const char *text, int fd);
void lib_store(const char *text, const char *path);
char *lib_dangling(const char *text);
struct list *lib_wild(const char *text);
int lib_overflow(const char *text);
void lib_feed(struct decoder *decoder, char c);
const char *lib_complain(const char *text);
int lib_words(const char *text, char *out);
int lib_step(struct stream *stream);
#define lib_ignore(text) do { (void)(text); } while (0)
