package wrap

import (
	"regexp"
	"strings"
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// isStandardFunction reports whether a function belongs to the language, the system or the fuzzing engine.
// What those return may be a process's number or a temporary name, and is never the library's doing.
func isStandardFunction(name string) bool {
	return standardFunctions[name] || standardFamily.MatchString(name)
}

var standardFamily = regexp.MustCompile(`^(_|LLVMFuzzer|pthread_|va_|v?(f|s|sn|as|d)?(printf|scanf)$|` +
	`(sig)?(set|long)jmp$|([hn]|[bl]e\d+)to(h|n|[bl]e\d+)[sl]?$|\w+_cast$|` +
	`make_(unique|shared|pair|tuple)$|strto(u?ll?|l?d|f|k|k_r)$|\w+_jmpbuf$)`)

var standardFunctions = wordSet(`
	malloc calloc realloc free alloca aligned_alloc posix_memalign memalign mmap munmap mprotect memcpy memmove
	memset memcmp memchr memrchr memmem bzero bcopy strlen strnlen strcpy strncpy strlcpy strcat strncat strlcat
	strcmp strncmp strcasecmp strncasecmp strdup strndup strchr strrchr strstr strspn strcspn strpbrk strsep
	strerror wcslen mbstowcs wcstombs atoi atol atoll atof isalpha isdigit isalnum isspace isupper islower
	isprint isxdigit ispunct iscntrl isascii tolower toupper fopen fdopen freopen fmemopen open_memstream
	fopencookie tmpfile fclose fflush fread fwrite fseek fseeko ftell ftello rewind fgetc fgets fputc fputs getc
	getchar putc putchar puts ungetc getline getdelim feof ferror clearerr fileno setbuf setvbuf perror open
	openat creat close read write pread pwrite lseek dup dup2 pipe fcntl ioctl ftruncate fsync stat fstat lstat
	access unlink remove rename mkdir rmdir chdir getcwd realpath mkstemp mkstemps mkdtemp mktemp tmpnam
	memfd_create opendir readdir closedir socket socketpair send recv shutdown poll select syscall sysconf isatty
	basename dirname exit abort atexit assert static_assert raise signal sigaction alarm sleep usleep nanosleep
	fork wait waitpid kill system getpid getppid getuid getenv setenv unsetenv putenv getopt getopt_long
	setlocale getrlimit setrlimit err errx warn warnx time clock clock_gettime gettimeofday rand srand random
	srandom qsort bsearch abs labs fabs floor ceil round sqrt pow log exp isnan isinf isfinite offsetof typeof
	typeid defined likely unlikely min max move forward swap begin end copy fill sort find to_string ref cref`)

var standardMethods = wordSet("size length data c_str str begin end empty get front back at push_back emplace_back " +
	"append assign resize reserve clear substr find insert erase reset release count what")

var providerMethod = regexp.MustCompile(`^(Consume[A-Z]|PickValueInArray$|remaining_bytes$)`)
