// Package cli holds what the example programs share: exit codes, usage, interruption and progress.
package cli

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// The exit codes.
const (
	Success  = 0
	Negative = 1 // a patch failed or did not apply; a task was rejected
	Trouble  = 2 // bad usage, or could not tell
)

// Main runs a program and exits with its code. The context ends on Ctrl-C or a
// request to terminate, so that run can clean up; a second one ends the program
// whatever run does. An error is printed, and is Trouble.
func Main(name string, run func(ctx context.Context) (int, error)) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	exitOnSecond(signals)
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	ctx = untilOutputCloses(ctx)
	code, err := run(ctx)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %s\n", name, Text(err.Error()))
		code = Trouble
	}
	os.Exit(code)
}

func exitOnSecond(signals []os.Signal) {
	received := make(chan os.Signal, 2)
	signal.Notify(received, signals...)
	go func() {
		<-received
		<-received
		// timeout(1) and a closing terminal send two at once, and cleaning up is usually quick.
		time.Sleep(500 * time.Millisecond)
		os.Exit(Trouble)
	}()
}

// untilOutputCloses ends the work tidily when stdout is closed. Any other broken
// pipe or socket, such as a command's stdin, raises SIGPIPE too, and is let be.
func untilOutputCloses(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	broken := make(chan os.Signal, 1)
	signal.Notify(broken, syscall.SIGPIPE)
	go func() {
		for range broken {
			stdout := []unix.PollFd{{Fd: int32(syscall.Stdout)}}
			if n, _ := unix.Poll(stdout, 0); n > 0 {
				cancel(syscall.EPIPE)
			}
		}
	}()
	return ctx
}

// Parse parses the flags, with usage as the help text above them. Unless
// argsOK then accepts the number of arguments, it shows the help and exits.
func Parse(usage string, argsOK func(n int) bool) {
	flag.Usage = func() {
		fmt.Fprintln(flag.CommandLine.Output(), usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	for _, arg := range flag.Args() {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if strings.HasPrefix(arg, "-") && flag.Lookup(name) != nil {
			fmt.Fprintf(os.Stderr, "%s: flags come before arguments\n", arg)
			os.Exit(Trouble)
		}
	}
	if !argsOK(flag.NArg()) {
		flag.Usage()
		os.Exit(Trouble)
	}
}

// ReadFile reads a file, or stdin for "-", but only one byte more than limit: enough for the library to refuse it.
func ReadFile(name string, limit int64) ([]byte, error) {
	if name == "-" {
		return io.ReadAll(io.LimitReader(os.Stdin, limit+1))
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit+1))
}

// Text replaces the control characters of s, but for tabs and newlines, so
// that what a patch printed cannot drive the terminal.
func Text(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return '?'
		}
		return r
	}, s)
}

// Bar returns a progress bar of total steps, or a spinner for -1. It draws on
// stderr only if that is a terminal. Clear it before printing.
func Bar(total int) *progressbar.ProgressBar {
	return progressbar.NewOptions(total,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetWidth(20),
		progressbar.OptionSetSpinnerChangeInterval(250*time.Millisecond), // so that the time runs on during a long step
		progressbar.OptionThrottle(50*time.Millisecond),
		progressbar.OptionShowDescriptionAtLineEnd(),
		progressbar.OptionClearOnFinish())
}
