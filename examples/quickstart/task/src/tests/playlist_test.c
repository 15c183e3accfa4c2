#include <string.h>

#include "playlist.h"

static size_t run(struct playlist *pl, const char *script)
{
    return playlist_parse(pl, script, strlen(script));
}

static int plays(struct playlist *pl, const char *title)
{
    const struct track *track = playlist_next(pl);

    return track != NULL && strcmp(track->title, title) == 0;
}

static int adds_a_track(struct playlist *pl)
{
    return run(pl, "add 75 Low Tide") == 0 && pl->count == 4 && pl->tracks[3].seconds == 75;
}

static int reports_the_bad_line(struct playlist *pl)
{
    return run(pl, "# evening\nqueue 1\nshuffle\n") == 3;
}

static int rejects_unknown_tracks(struct playlist *pl)
{
    return playlist_enqueue(pl, 3) == -1 && playlist_remove(pl, 3) == -1;
}

static int plays_in_queue_order(struct playlist *pl)
{
    run(pl, "queue 3 1");
    return plays(pl, "Dusk") && plays(pl, "Dawn") && playlist_next(pl) == NULL;
}

static int skips_a_removed_track(struct playlist *pl)
{
    run(pl, "queue 3 1 3\nremove 3");
    return plays(pl, "Dawn") && playlist_next(pl) == NULL;
}

static int keeps_its_place_after_remove(struct playlist *pl)
{
    run(pl, "queue 1 2");
    return plays(pl, "Dawn") && playlist_remove(pl, 2) == 0 && plays(pl, "Noon");
}

static const struct {
    const char *name;
    int (*passes)(struct playlist *);
} tests[] = {
    {"adds a track", adds_a_track},
    {"reports the bad line", reports_the_bad_line},
    {"rejects unknown tracks", rejects_unknown_tracks},
    {"plays in queue order", plays_in_queue_order},
    {"skips a removed track", skips_a_removed_track},
    {"keeps its place after remove", keeps_its_place_after_remove},
};

int main(void)
{
    size_t count = sizeof tests / sizeof tests[0];
    int failed = 0;

    printf("1..%zu\n", count);
    for (size_t i = 0; i < count; i++) {
        struct playlist pl = {0};
        int ok = run(&pl, "add 60 Dawn\nadd 90 Noon\nadd 45 Dusk\n") == 0 && tests[i].passes(&pl);

        printf("%s %zu - %s\n", ok ? "ok" : "not ok", i + 1, tests[i].name);
        failed |= !ok;
        playlist_free(&pl);
    }
    return failed;
}
