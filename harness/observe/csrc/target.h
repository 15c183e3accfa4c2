/* What a rewritten fuzz target calls, in any standard of C or C++. It comes before the target's own
   first line, so it includes nothing. No wrapper adds a frame around the call that it watches. */

#ifndef PATCHBENCH_TARGET_H
#define PATCHBENCH_TARGET_H
#pragma GCC system_header

/* What the rewriter could tell from a name or a declaration. */
enum {
	PATCHBENCH_NEUTRAL = 1 << 0,     /* null, false or a negative number does not mean failure */
	PATCHBENCH_SIZE = 1 << 1,        /* a reported size, or a message: a correct fix could change it */
	PATCHBENCH_ERROR = 1 << 2,       /* it holds an error, or nothing */
	PATCHBENCH_SHOWN = 1 << 3,       /* the inside of this handle adds nothing: it is empty, or is printed */

	/* Of calls. */
	PATCHBENCH_RELEASES = 1 << 4,    /* the call frees its arguments, or a loop is done with them */
	PATCHBENCH_LISTENS = 1 << 5,     /* the target has callbacks, so hearing none is worth recording */
	PATCHBENCH_CAUGHT = 1 << 6,      /* the target expects failure to come as an exception */
	PATCHBENCH_ZERO_FAILS = 1 << 7,  /* the results on which the target gives up */
	PATCHBENCH_NONZERO_FAILS = 1 << 8,
	PATCHBENCH_NEGATIVE_FAILS = 1 << 9,
	PATCHBENCH_CALLBACK = 1 << 10,   /* not a call, but the start of a function that the library calls */
	PATCHBENCH_STREAM = 1 << 11,     /* a callback for output, which may come in pieces of any size */
	PATCHBENCH_CATCH = 1 << 12,      /* not a call, but the start of a catch block */

	/* Of arguments. */
	PATCHBENCH_ONE = 1 << 13,        /* the address of a single object */
	PATCHBENCH_UNSET = 1 << 14,      /* a local variable with no initial value */
	PATCHBENCH_LENGTH = 1 << 15,     /* the length of what a pointer points to */
	PATCHBENCH_PATH = 1 << 16,       /* perhaps the name or the descriptor of a file */
	PATCHBENCH_RECEIVER = 1 << 17,   /* the object whose method is called */
	PATCHBENCH_INPUT = 1 << 18,      /* the call cannot assign to it, and gives no length for it */
	PATCHBENCH_REFERENCE = 1 << 19,  /* a C++ variable, which the call may have taken by reference */
	PATCHBENCH_SHOWING = 1 << 20,    /* this is the call that prints it, unless it changes it */
	PATCHBENCH_WORKING = 1 << 21     /* a parser's state, which adds nothing if it fills something else */
};

#ifdef __cplusplus
extern "C" {
#endif

/* They are weak, so a program that is linked without the runtime just records nothing. A type is
   the address of a variable named patchbench_type, which points to it in the debug information. */
#ifndef PATCHBENCH_RUNTIME
#define PATCHBENCH_WEAK __attribute__((weak))
#else
#define PATCHBENCH_WEAK __attribute__((visibility("hidden")))
#endif
PATCHBENCH_WEAK void patchbench_start(const char *table);
PATCHBENCH_WEAK void patchbench_input(const void *data, unsigned long size);
PATCHBENCH_WEAK int patchbench_begin(const char *site, int flags); /* returns 0 if nothing is recorded */
PATCHBENCH_WEAK void patchbench_argument(int call, const char *name, int flags, const volatile void *value,
                                         const void *type, unsigned long extent);
PATCHBENCH_WEAK void patchbench_end(int call, const volatile void *result, const void *type);
PATCHBENCH_WEAK const char *patchbench_null(void);

#ifdef __cplusplus
}
#endif

#ifndef PATCHBENCH_RUNTIME

__attribute__((constructor)) static void patchbench_load(void) {
	if (patchbench_start)
		patchbench_start(PATCHBENCH_TABLE);
}

#define PATCHBENCH_BEGIN(site, flags) (patchbench_begin ? patchbench_begin(site, flags) : 0)
#define PATCHBENCH_NULL (patchbench_null ? patchbench_null() : "/dev/null")
#define PATCHBENCH_ENTER(data, size) \
	int patchbench_entered __attribute__((unused)) = (patchbench_input ? patchbench_input(data, size) : (void)0, 0);

#ifndef __cplusplus

#define PATCHBENCH_UNSET_IF_PLAIN(variable) PATCHBENCH_UNSET
#define PATCHBENCH_IS_VOID(call) __builtin_types_compatible_p(__typeof__(call), void)

/* The runtime gets a copy, so that the target's own variable can stay in a register. */
#define PATCHBENCH_ARGUMENT(call, name, flags, value, extent) \
	if (call) { \
		__auto_type patchbench_copy = ((void)0, value); \
		static __typeof__(patchbench_copy) *patchbench_type; \
		patchbench_argument(call, name, flags, &patchbench_copy, &patchbench_type, extent); \
	}

#define PATCHBENCH_END(call, is_void, result) \
	if (call) { \
		__auto_type patchbench_copy = result; \
		static __typeof__(patchbench_copy) *patchbench_type; \
		patchbench_end(call, &patchbench_copy, is_void ? 0 : &patchbench_type); \
	} \
	__builtin_choose_expr(is_void, (void)0, result);

#else

#define PATCHBENCH_UNSET_IF_PLAIN(variable) (__is_trivial(__typeof__(variable)) ? PATCHBENCH_UNSET : 0)

extern "C++" {
namespace patchbench {
namespace {

template <class T> const void *type_of() {
	static T *patchbench_type;
	return &patchbench_type;
}

template <bool, class T> struct Only {};
template <class T> struct Only<true, T> { typedef T Type; };

/* f(x) becomes (Call(...).argument(..., x).value(), f(x)). An overloaded comma sees the result.
   Where none applies, as for void or an exception, the destructor ends the call. */
class Call {
public:
	struct Value { Call *call; };     /* the result is used as it is, and may outlive the statement */
	struct Temporary { Call *call; }; /* the result is dropped, or used up within the statement */

	Call(const char *site, int flags) : call(PATCHBENCH_BEGIN(site, flags)) {}
	~Call() {
		if (call)
			patchbench_end(call, 0, 0);
	}
	template <class T> Call &argument(const char *name, int flags, const T &value, unsigned long extent) {
		return add(name, flags, value, extent);
	}
	template <class T> Call &argument(const char *name, int flags, T &value, unsigned long extent) {
		return add(name, flags | PATCHBENCH_REFERENCE, value, extent);
	}
	template <class T> void end(const T &result) {
		if (call)
			patchbench_end(call, address(result), type_of<T>());
		call = 0;
	}
	Value value() { Value v = {this}; return v; }
	Temporary temporary() { Temporary t = {this}; return t; }

private:
	template <class T> static const volatile void *address(const T &value) {
		return &reinterpret_cast<const volatile char &>(value);
	}
	template <class T> Call &add(const char *name, int flags, const T &value, unsigned long extent) {
		if (call)
			patchbench_argument(call, name, flags, address(value), type_of<T>(), extent);
		return *this;
	}
	int call;
};

#if __cplusplus >= 201103L
template <class T> T &&make() noexcept;
template <class T, class = void> struct Moves { enum { safely = false }; };
template <class T> struct Moves<T, decltype((void)static_cast<T>(make<T>()))> {
	enum { safely = noexcept(static_cast<T>(make<T>())) };
};

template <class T> T &&operator,(Call::Temporary t, T &&result) {
	t.call->end(result);
	return static_cast<T &&>(result);
}

/* T is a reference for an lvalue. Any other result is moved, but only if that cannot fail. */
template <class T> typename Only<Moves<T>::safely, T>::Type operator,(Call::Value v, T &&result) {
	v.call->end(result);
	return static_cast<T &&>(result);
}
#else
template <class T> T &operator,(Call::Temporary t, T &result) { return t.call->end(result), result; }
template <class T> const T &operator,(Call::Temporary t, const T &result) { return t.call->end(result), result; }
template <class T> T &operator,(Call::Value v, T &result) { return v.call->end(result), result; }
template <class T> struct Copies { enum { safely = __is_pod(T) }; };
template <class T> typename Only<Copies<T>::safely, T>::Type operator,(Call::Value v, const T &result) {
	return v.call->end(result), result;
}
#endif

}
}
}

#endif
#endif
#endif
