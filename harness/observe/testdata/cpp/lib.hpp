// A header-only library of many shapes. Each function gives back the text that it is handed.
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace lib {

enum class Status { Ok, Syntax };

struct Result {
    Status status;
    std::vector<std::string> words;
};

struct Node {
    virtual ~Node() = default;
};

struct Text : Node {
    std::string content;
};

class Document {
public:
    Document() = default;
    Document(const Document &) = delete;
    explicit Document(const std::string &text) {
        if (!load(text))
            throw std::invalid_argument(text);
    }
    bool load(const std::string &text) {
        auto node = new Text;
        node->content = text, root.reset(node);
        return text != "!";
    }

private:
    std::unique_ptr<Node> root;
};

inline void check(const std::string &text) {
    if (text.back() == 'c')
        throw std::length_error(text);
    throw std::range_error(text);
}

struct Options {
    int depth = 3;
};

class Reader {
public:
    void read(const std::string &text, const Options &) { kept = text; }

private:
    std::string kept;
};

struct Handler {
    virtual void text(const char *, size_t) = 0;
};

inline std::string copy(const std::string &text) { return text == "!" ? throw std::runtime_error(text) : text; }
inline Result split(const std::string &text) { return {text == "!" ? Status::Syntax : Status::Ok, {"first", text}}; }
inline void fill(const std::string &text, std::vector<int> &out) { out.assign(text.begin(), text.end()); }
inline std::map<int, std::string> index(const std::string &text) { return {{1, "a"}, {2, "b"}, {3, text}}; }
inline std::list<char> letters(const std::string &text) { return {text.begin(), text.end()}; }
inline std::optional<double> number(const std::string &text) { return text == "!" ? std::nullopt : std::optional(text.back() / 3.0); }
inline void put(const std::string &text, std::ostream &out) { out << text; }
inline void parse(const std::string &text, Handler &handler) { handler.text(text.data(), text.size()); }
template <class F> void each(const std::string &text, F f) { f(text); }
inline Document make(const std::string &text) { return Document(text); }

}
