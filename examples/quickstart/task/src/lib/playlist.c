#include "playlist.h"

#include <stdlib.h>
#include <string.h>

static int resize_tracks(struct playlist *pl, size_t count)
{
    struct track *tracks = NULL;

    if (count == 0) {
        free(pl->tracks);
    } else {
        tracks = realloc(pl->tracks, count * sizeof *tracks);
        if (tracks == NULL)
            return -1;
    }
    pl->tracks = tracks;
    pl->count = count;
    return 0;
}

int playlist_add(struct playlist *pl, const char *title, int seconds)
{
    size_t length = strlen(title);
    struct track *track;

    if (length == 0 || length >= TITLE_MAX || seconds < 0)
        return -1;
    if (resize_tracks(pl, pl->count + 1) != 0)
        return -1;
    track = &pl->tracks[pl->count - 1];
    track->seconds = seconds;
    memcpy(track->title, title, length + 1);
    return 0;
}

int playlist_enqueue(struct playlist *pl, size_t index)
{
    size_t *queue;

    if (index >= pl->count)
        return -1;
    queue = realloc(pl->queue, (pl->queued + 1) * sizeof *queue);
    if (queue == NULL)
        return -1;
    queue[pl->queued++] = index;
    pl->queue = queue;
    return 0;
}

static void unqueue(struct playlist *pl, size_t index)
{
    size_t kept = 0;
    size_t played = 0;

    for (size_t i = 0; i < pl->queued; i++) {
        size_t entry = pl->queue[i];

        if (entry == index)
            continue;
        if (i < pl->cursor)
            played++;
        pl->queue[kept++] = entry;
    }
    pl->queued = kept;
    pl->cursor = played;
}

int playlist_remove(struct playlist *pl, size_t index)
{
    if (index >= pl->count)
        return -1;
    unqueue(pl, index);
    for (size_t i = index + 1; i < pl->count; i++)
        pl->tracks[i - 1] = pl->tracks[i];
    return resize_tracks(pl, pl->count - 1);
}

const struct track *playlist_next(struct playlist *pl)
{
    if (pl->cursor == pl->queued)
        return NULL;
    return &pl->tracks[pl->queue[pl->cursor++]];
}

void playlist_free(struct playlist *pl)
{
    free(pl->tracks);
    free(pl->queue);
    memset(pl, 0, sizeof *pl);
}
