package agent

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
)

// The relay's limits.
const (
	maxLinks = 128
	maxFrame = 32 << 10
)

var errGarbled = errors.New("something besides the relay wrote to its stream")

// A pipeListener accepts connections that exist only in memory.
type pipeListener struct {
	conns chan net.Conn
	done  context.Context
	stop  context.CancelFunc
}

func newPipeListener() *pipeListener {
	l := &pipeListener{conns: make(chan net.Conn)}
	l.done, l.stop = context.WithCancel(context.Background())
	return l
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.done.Done():
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error   { l.stop(); return nil }
func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }

func (l *pipeListener) dial() (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.conns <- far:
		return near, nil
	case <-l.done.Done():
		return nil, net.ErrClosed
	}
}

type frameHead struct{ ID, Size uint32 }

// A tunnel is the host's end of the relay (csrc/relay.c).
type tunnel struct {
	listener *pipeListener
	mu       sync.Mutex
	toRelay  io.Writer
}

// carry hands the relay's connections to the listener until its stream ends.
// The stream comes from the box, so nothing in it is trusted.
func (t *tunnel) carry(fromRelay io.Reader) error {
	links := map[uint32]chan<- []byte{}
	defer func() {
		for _, link := range links {
			close(link)
		}
	}()
	r := bufio.NewReader(fromRelay)
	for {
		var head frameHead
		if binary.Read(r, binary.BigEndian, &head) != nil {
			return nil
		}
		link, open := links[head.ID]
		switch {
		case head.Size > maxFrame || !open && (head.Size > 0 || len(links) == maxLinks):
			return errGarbled
		case !open:
			conn, err := t.listener.dial()
			if err != nil {
				return nil
			}
			links[head.ID] = t.link(head.ID, conn)
		case head.Size == 0:
			close(link)
			delete(links, head.ID)
		default:
			data := make([]byte, head.Size)
			if _, err := io.ReadFull(r, data); err != nil {
				return nil
			}
			link <- data
		}
	}
}

// link sends what conn says to the relay, and returns the way to write to conn and to close it.
func (t *tunnel) link(id uint32, conn net.Conn) chan<- []byte {
	incoming := make(chan []byte, 64)
	go func() {
		defer conn.Close()
		for data := range incoming {
			_, _ = conn.Write(data) // the other goroutine reports the end
		}
	}()
	go func() {
		buf := make([]byte, maxFrame)
		for {
			n, err := conn.Read(buf)
			if n > 0 || err != nil {
				t.send(id, buf[:n])
			}
			if err != nil {
				return
			}
		}
	}()
	return incoming
}

func (t *tunnel) send(id uint32, data []byte) {
	frame := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, id), uint32(len(data)))
	t.mu.Lock()
	defer t.mu.Unlock()
	_, _ = t.toRelay.Write(append(frame, data...)) // fails only once the relay is gone
}
