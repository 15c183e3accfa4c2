#include "playlist.h"

/* Writes one line, and returns the track's length in seconds. */
static int write_track(const struct track *track, FILE *out)
{
    int seconds = track->seconds;

    fprintf(out, "  %d:%02d \"", seconds / 60, seconds % 60);
    for (size_t i = 0; i < TITLE_MAX && track->title[i] != '\0'; i++) {
        if (track->title[i] == '"' || track->title[i] == '\\')
            fputc('\\', out);
        fputc(track->title[i], out);
    }
    fputs("\"\n", out);
    return seconds;
}

static void write_queue(const struct playlist *pl, FILE *out)
{
    long total = 0;

    fputs("queue:\n", out);
    for (size_t i = 0; i < pl->queued; i++) {
        size_t entry = pl->queue[i];

        total += write_track(&pl->tracks[entry], out);
    }
    fprintf(out, "total: %ld:%02ld\n", total / 60, total % 60);
}

void playlist_write(const struct playlist *pl, FILE *out)
{
    fputs("tracks:\n", out);
    for (size_t i = 0; i < pl->count; i++)
        write_track(&pl->tracks[i], out);
    write_queue(pl, out);
}
