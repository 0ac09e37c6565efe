package run

import (
	"context"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/siphon-sf/siphon-sf/sim/internal/model"
)

// replica is one place in the deployment. A crash ends its life, and it starts another.
type replica struct {
	world *world
	lane  string

	mu      sync.Mutex
	life    *life // nil until it has run
	stopped bool
}

func (r *replica) current() *life {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.life
}

func (r *replica) start() (err error) {
	r.mu.Lock()
	stopped := r.stopped
	r.mu.Unlock()
	if stopped {
		return nil
	}
	l := &life{replica: r, acked: map[*model.Table]bool{}, expired: map[string]bool{},
		refused: map[*model.Table]bool{}, awaited: map[*model.Table]string{}}
	l.alive, l.die = context.WithCancel(context.Background())
	l.ready = make(chan struct{})
	defer close(l.ready)
	r.world.trace.add(Event{Lane: r.lane, Kind: Note, Text: "start"})
	if r.world.bench.binary != "" {
		l.program, err = startProcess(l)
	} else {
		l.program, err = startInProcess(l)
	}
	if err != nil {
		l.die()
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life = l; r.stopped {
		l.die()
		l.program.kill()
	}
	return nil
}

func (r *replica) stop() {
	r.mu.Lock()
	r.stopped = true
	r.mu.Unlock()
	if l := r.current(); l != nil {
		l.kill()
	}
}

// resume starts a replica that has been stopped, or has never run.
func (r *replica) resume() error {
	r.mu.Lock()
	r.stopped = false
	r.mu.Unlock()
	return r.start()
}

// program is a running consumer.
type program interface {
	kill()
	freeze(frozen bool)
	// Log returns all that it has logged.
	Log() string
}

// life is one run of the consumer. All its traffic passes through here, so that
// a crash or a pause takes hold at an exact point.
type life struct {
	*replica
	program program
	ready   chan struct{} // closed once program is set
	alive   context.Context
	die     context.CancelFunc

	mu           sync.Mutex
	thaw         chan struct{} // set while paused
	links        []net.Conn
	offlineUntil time.Time
	acked        map[*model.Table]bool   // since the table's last write
	expired      map[string]bool         // sessions, by their Authorization header
	refused      map[*model.Table]bool   // whether its last streaming request was, for its token
	awaited      map[*model.Table]string // the offset of its last append, until that is seen committed
	logRead      int
}

// kill cuts the connections first, so that no deferred clean-up gets out. It reports whether the life was still going on.
func (l *life) kill() bool {
	l.readLog()
	l.mu.Lock()
	wasAlive := l.alive.Err() == nil
	l.die()
	l.mu.Unlock()
	if wasAlive {
		l.disconnect(0)
		l.program.kill()
	}
	return wasAlive
}

// pause returns what ends the pause, or nil if the life is paused already.
func (l *life) pause() (resume func()) {
	<-l.ready
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.thaw != nil {
		return nil
	}
	l.thaw = make(chan struct{})
	l.program.freeze(true)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.program.freeze(false)
		close(l.thaw)
		l.thaw = nil
	}
}

func (l *life) isPaused() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.thaw != nil
}

// pass waits out a pause, and reports whether the life is still going on.
func (l *life) pass() bool {
	l.mu.Lock()
	thaw := l.thaw
	l.mu.Unlock()
	if thaw != nil {
		select {
		case <-thaw:
		case <-l.alive.Done():
		}
	}
	return l.alive.Err() == nil
}

// disconnect cuts the links to NATS, and refuses new ones for a while.
func (l *life) disconnect(d time.Duration) {
	l.mu.Lock()
	links := l.links
	l.links, l.offlineUntil = nil, time.Now().Add(d)
	l.mu.Unlock()
	for _, conn := range links {
		_ = conn.Close()
	}
}

var logField = regexp.MustCompile(`(\w+)=("(?:[^"\\]|\\.)*"|\S*)`)

// readLog passes on what the consumer has logged since the last call.
func (l *life) readLog() {
	<-l.ready
	if l.alive.Err() != nil {
		return
	}
	l.mu.Lock()
	text := l.program.Log()
	text = text[min(l.logRead, len(text)):]
	text = text[:strings.LastIndex(text, "\n")+1]
	l.logRead += len(text)
	l.mu.Unlock()
	for line := range strings.Lines(text) {
		fields := map[string]string{}
		for _, m := range logField.FindAllStringSubmatch(line, -1) {
			if fields[m[1]] = m[2]; strings.HasPrefix(m[2], `"`) {
				fields[m[1]], _ = strconv.Unquote(m[2])
			}
		}
		l.world.witness.logged(l.lane, fields)
	}
}
