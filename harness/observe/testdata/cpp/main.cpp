// The first byte chooses the calls, and the library gets the rest.
#include <cstdio>
#include <fstream>
#include <sstream>

#include "lib.hpp"

struct Deaf : lib::Handler {
    void text(const char *, size_t) override {}
};

static void use(int shape, std::string text) {
    std::vector<int> numbers;
    std::ostringstream stream;
    lib::Document document;
    Deaf deaf;
    switch (shape) {
    case 's': lib::copy(text); break;
    case 'r': for (auto &word : lib::split(text).words) stream << word; break;
    case 'v': lib::fill(text, numbers); break;
    case 'm': lib::index(text); break;
    case 'l': lib::letters(text); break;
    case 'o': if (auto n = lib::number(text)) stream << *n; break;
    case 'S': lib::put(text, stream); break;
    case 'c': lib::parse(text, deaf); break;
    case 'f': lib::each(text, [](const std::string &) {}); break;
    case 'h': document.load(text); break;
    case 'n': {
        std::ofstream null("/dev/null");
        lib::put(text, null);
        break;
    }
    case 'x': lib::check(text); break;
    case 'R': {
        lib::Options options;
        lib::Reader reader;
        reader.read(text, options);
        break;
    }
    case 'C': {
        lib::Document made(text);
        break;
    }
    case 'M': {
        auto made = lib::make(text);
    }
    }
}

int main(int, char **argv) {
    char text[100] = "";
    FILE *input = fopen(argv[1], "r");
    int shape = fgetc(input);
    try {
        use(shape, fgets(text, sizeof text, input));
    } catch (const std::exception &) {
    }
    fclose(input);
}
