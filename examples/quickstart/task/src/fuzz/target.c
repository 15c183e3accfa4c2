#include <stdint.h>

#include "playlist.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct playlist pl = {0};
    playlist_parse(&pl, (const char *)data, size);

    /* Like most fuzz targets, this one shows nothing of what it gets. */
    FILE *null = fopen("/dev/null", "w");
    playlist_write(&pl, null);
    fclose(null);
    playlist_free(&pl);
    return 0;
}
