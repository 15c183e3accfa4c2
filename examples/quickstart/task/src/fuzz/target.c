#include <stdint.h>

#include "playlist.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct playlist pl = {0};
    size_t bad_line = playlist_parse(&pl, (const char *)data, size);

    if (bad_line != 0)
        printf("error on line %zu\n", bad_line);
    playlist_write(&pl, stdout);
    playlist_free(&pl);
    return 0;
}
