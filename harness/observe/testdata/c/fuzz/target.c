/* The first byte chooses the calls, and the library gets the rest. This is C89. */
#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "../lib/lib.h"

void helper(const char *text);

static void on_output(const char *text, size_t size, void *user) { (void)text, (void)size, (void)user; }

static void use(char shape, char *text) {
    int last_unused, untouched, i, fd;
    unsigned char buffer[64], *bytes;
    size_t length;
    struct list list;
    struct stream stream;
    struct decoder decoder = {0};
    const char *error;
    char line[64];
    void *tree = NULL;
    FILE *null;

    switch (shape) {
    case 'r': lib_total(text); break;
    case 'e': lib_check(text); break;
    case 't': i = lib_accept(text); if (i == 0) return; break;
    case 'T': for (i = 0; i < 99; i++) if (!lib_accept(i < 98 ? "" : text)) break; break;
    case 's': free(lib_copy(text)); break;
    case 'o': lib_last(text, &last_unused, &untouched); break;
    case 'b': lib_fill(text, buffer, sizeof buffer); break;
    case 'B': stream.next_in = text, stream.next_out = buffer, lib_step(&stream); break;
    case 'p': lib_bytes(text, &bytes, &length), free(bytes); break;
    case 'l': lib_list(text, &list), lib_list_free(&list); break;
    case 'g': lib_tagged(text); break;
    case 'u': lib_token(text); break;
    case 'U': free(lib_value(text)); break;
    case 'h': lib_handle_free(lib_open(text)); break;
    case 'd': { for (i = 0; text[i]; i++) lib_feed(&decoder, text[i]); } break;
    case 'E': error = lib_complain(text), (void)error; break;
    case 'w': lib_words(text, line); break;
    case 'v': lib_tree(text, &tree), lib_tree_free(tree); break;
    case 'z': lib_needed_size(text); break;
    case 'c': lib_walk(text, on_output, NULL); break;
    case 'f': null = fopen("/dev/" "null", "w"), lib_put(text, null), fclose(null); break;
    case 'n': lib_store(text, "/dev/null"); break;
    case 'i': fd = open("/dev/" "null", O_WRONLY), lib_send(text, fd); break;
    case 'F': lib_store(text, "stored.txt"); break;
    case 'a': assert(lib_total(text) != 0); break;
    case 'H': helper(text); break;
    case 'm': for (i = 0; i < 5000; i++) lib_total(i < 4999 ? "" : text); break;
    case 'M':
        lib_ignore(text);
        break;
    case 'D': lib_dangling(text); break;
    case 'W': lib_wild(text); break;
    case 'L': lib_copy(text); break;
    case 'X':
        lib_total(text
            + lib_overflow(text));
    }
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    char *text = calloc(1, size);
    memcpy(text, data + 1, size - 1);
    use(data[0], text);
    free(text);
    return 0;
}
