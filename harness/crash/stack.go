package crash

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// ProjectFrames returns the frames that belong to the program under test,
// innermost first, with their names passed through [NormalizeFunction]. It drops
// sanitizer runtimes, interceptors, standard libraries and Go's deferred calls that panic
// again, and stops at the fuzz target or main. Frames from any source, such as gdb, can then be compared.
func ProjectFrames(frames []Frame) []Frame {
	project, _ := split(frames)
	return project
}

// split returns the project's frames and the entry point that called them.
func split(frames []Frame) (project []Frame, entry *Frame) {
	inClosure := false
	for _, f := range frames {
		if f.Function == "panic" && path.Base(f.File) == "panic.go" && isRuntime(f) {
			project = nil // deferred calls, which ran after the fault
		}
		if isRuntime(f) {
			continue
		}
		isClosure := closure.MatchString(f.Function)
		f.Function = NormalizeFunction(f.Function)
		if isEntry(f) {
			return project, &f
		}
		if f.Function != "" || f.File != "" || f.Module != "" {
			// Go names the closure of an inlined function after the function it
			// was inlined into as well: main.run.load.func1, called by main.load.
			if _, short, ok := strings.Cut(f.Function, "."); ok && len(project) > 0 {
				if inner := &project[len(project)-1]; inClosure && strings.HasSuffix(inner.Function, "."+short) {
					inner.Function = f.Function
				}
			}
			project, inClosure = append(project, f), isClosure
		}
	}
	return project, nil
}

var (
	entryPoint = regexp.MustCompile(`^(?:main|main\.main|LLVMFuzzer(?:TestOneInput|Initialize))$` +
		`|rust_fuzzer_test_input$|__libfuzzer_sys_run$`)
	rustMain = regexp.MustCompile(`^\w+::main$`)
	goTest   = regexp.MustCompile(`^[^.]+\.(?:Fuzz|Test)\w*$`)
)

func isEntry(f Frame) bool {
	return entryPoint.MatchString(f.Function) ||
		rustMain.MatchString(f.Function) && !compiledSource.MatchString(f.File) ||
		goTest.MatchString(f.Function) && strings.HasSuffix(f.File, "_test.go")
}

var (
	runtimeModule = regexp.MustCompile(`^(?:lib(?:c|m|dl|rt|pthread|gcc_s|stdc\+\+|c\+\+|c\+\+abi|unwind` +
		`|(?:a|l|t|ub|hwa)san)(?:-[\d.]+)?\.so` +
		`|libclang_rt\.|libstd-[0-9a-f]+\.so|ld-linux|ld-musl|linux-vdso)`)
	runtimeFile = regexp.MustCompile(`(?:^|/)(?:libsanitizer|compiler-rt|sysdeps|libstdc\+\+-v3|include/c\+\+` +
		`|libfuzzer-sys-[\d.]+)/` +
		`|^/rustc/|^/rust/deps/|/rustlib/src/|^/usr/include/(?:[\w-]+/)?bits/` +
		`|^(?:[amtl]san|ubsan|sanitizer)_\w+\.cpp\.o$|^_testmain\.go$|(?:^|/)patchbench_observe\.go$`)
	runtimeFunction = regexp.MustCompile(`^(?:_{2,3}(?:interceptor|asan|hwasan|lsan|msan|tsan|ubsan|sanitizer|libc|GI` +
		`|pthread|cxa|cxxabiv1|gnu_cxx|assert|isoc\d+|rust|rustc|fortify|chk|stack_chk|restore)(?:_|::)` +
		`|__(?:mem|str|stp|wcs|v?[fs]?n?printf)\w*_(?:chk|sse|ssse|avx|evex|erms|internal)|_IO_` +
		`|_Unwind_|_dl_|(?:std|fuzzer|libfuzzer_sys)::|operator (?:new|delete))`)
	rustRuntime = regexp.MustCompile(`^(?:core|alloc|test)(?:::|$)`)
	goStandard  = regexp.MustCompile(`^(?:runtime|testing|reflect|internal|sync|syscall|bytes|strings|strconv|slices` +
		`|maps|sort|bufio|io|fmt|math|unicode|encoding|regexp|time|os)[./]`)

	// Functions of libc and the runtimes that a static link leaves in the
	// program's own module, with no file to tell them by.
	libcFunctions = strings.Fields(`_start start_thread clone clone3 __clone __clone3 abort raise gsignal exit
		__run_exit_handlers pthread_kill pthread_create pthread_mutex_lock pthread_mutex_unlock
		malloc calloc realloc reallocarray free cfree memalign posix_memalign aligned_alloc valloc
		memcpy memmove memset memcmp memchr memrchr memmem bcmp bcopy bzero MemcmpInterceptorCommon
		strlen strnlen strcpy strncpy stpcpy strcat strncat strcmp strncmp strcasecmp strncasecmp strchr strrchr
		strstr strcasestr strspn strcspn strpbrk strtok strdup __strdup strndup strtol strtoll strtoul strtoull strtod
		StrtolFixAndCheck atoi atol atoll wcslen printf fprintf sprintf snprintf asprintf vprintf vfprintf vsprintf
		vsnprintf vasprintf printf_common scanf_common sscanf puts fputs fgets fread fwrite qsort qsort_r bsearch
		rust_begin_unwind rust_panic patchbench_exit_stack`)
)

func isRuntime(f Frame) bool {
	if runtimeModule.MatchString(path.Base(f.Module)) || runtimeFile.MatchString(f.File) ||
		f.Function == "<signal handler called>" {
		return true
	}
	name := NormalizeFunction(f.Function)
	if ext := path.Ext(f.File); ext == ".go" || ext == ".s" || f.File == "" && strings.Contains(name, ".") {
		return name == "panic" || goStandard.MatchString(f.Function)
	}
	return runtimeFunction.MatchString(name) || slices.Contains(libcFunctions, name) ||
		rustRuntime.MatchString(name) && f.File == "" && f.Module == "" // C++ projects use these namespaces too
}
