/* A list of tracks, and a queue that says in which order to play them. */
#ifndef PLAYLIST_H
#define PLAYLIST_H

#include <stddef.h>
#include <stdio.h>

#define TITLE_MAX 28

struct track {
    int seconds;
    char title[TITLE_MAX];
};

struct playlist {
    struct track *tracks;
    size_t count;
    size_t *queue;
    size_t queued;
    size_t cursor; /* how much of the queue has been played */
};

/* Functions that return int give 0 on success and -1 on failure. */
int playlist_add(struct playlist *pl, const char *title, int seconds);
int playlist_remove(struct playlist *pl, size_t index);
int playlist_enqueue(struct playlist *pl, size_t index);
void playlist_free(struct playlist *pl);

/* Returns the next track to play, or NULL at the end of the queue. */
const struct track *playlist_next(struct playlist *pl);

/* Runs a script of one command a line; tracks are numbered from 1:
 *
 *     add SECONDS TITLE
 *     queue TRACK...
 *     remove TRACK
 *
 * Returns 0, or the number of the first bad line. */
size_t playlist_parse(struct playlist *pl, const char *text, size_t size);

void playlist_write(const struct playlist *pl, FILE *out);

#endif
