#include "playlist.h"

#include <string.h>

#define SCRIPT_LINE_MAX 128
#define NUMBER_MAX 86400

static const char *skip_spaces(const char *s)
{
    while (*s == ' ' || *s == '\t')
        s++;
    return s;
}

/* Reads a number and the spaces after it. Returns -1 if there is none. */
static int read_number(const char **s)
{
    const char *p = *s;
    int value = 0;

    for (; *p >= '0' && *p <= '9'; p++) {
        value = value * 10 + (*p - '0');
        if (value > NUMBER_MAX)
            return -1;
    }
    if (p == *s)
        return -1;
    *s = skip_spaces(p);
    return value;
}

static int run_command(struct playlist *pl, const char *line)
{
    const char *args = skip_spaces(line + strcspn(line, " \t"));
    int number = read_number(&args);

    if (strncmp(line, "add ", 4) == 0)
        return playlist_add(pl, args, number);
    if (strncmp(line, "remove ", 7) == 0 && number > 0 && *args == '\0')
        return playlist_remove(pl, (size_t)number - 1);
    if (strncmp(line, "queue ", 6) == 0) {
        while (number > 0 && playlist_enqueue(pl, (size_t)number - 1) == 0) {
            if (*args == '\0')
                return 0;
            number = read_number(&args);
        }
    }
    return -1;
}

size_t playlist_parse(struct playlist *pl, const char *text, size_t size)
{
    size_t pos = 0;

    for (size_t number = 1; pos < size; number++) {
        char line[SCRIPT_LINE_MAX];
        size_t length = 0;
        const char *command;

        for (; pos < size && text[pos] != '\n'; pos++) {
            if (length == sizeof line - 1)
                return number;
            if (text[pos] != '\r')
                line[length++] = text[pos];
        }
        pos++;
        line[length] = '\0';
        command = skip_spaces(line);
        if (*command != '\0' && *command != '#' && run_command(pl, command) != 0)
            return number;
    }
    return 0;
}
