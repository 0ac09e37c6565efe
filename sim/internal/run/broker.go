package run

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/siphon-sf/siphon-sf/internal/sandbox"
	"github.com/siphon-sf/siphon-sf/sim/internal/model"
	"github.com/siphon-sf/siphon-sf/sim/internal/plan"
)

var errDown = errors.New("connection refused")

// broker is the NATS server. It has no port: replicas reach it through links.
type broker struct {
	world   *world
	js      jetstream.JetStream // the simulator's own, without faults
	storage jetstream.StorageType
	// turn is held while the server restarts or a message is published. It is a
	// channel because waiting for a mutex would stop a fake clock.
	turn chan struct{}

	mu     sync.Mutex
	server *server.Server // nil while down
}

func startBroker(w *world) (*broker, error) {
	b := &broker{world: w, turn: make(chan struct{}, 1)}
	if err := b.up(); err != nil {
		return nil, err
	}
	// Files are slower, and only a restart can tell.
	b.storage = jetstream.MemoryStorage
	if slices.ContainsFunc(w.plan.Faults, func(f plan.Fault) bool { return f.Do == plan.RestartNATS }) ||
		w.plan.HasStep(func(s plan.Step) bool { return s.Do == plan.RestartNATS || s.NATS == plan.Backup }) {
		b.storage = jetstream.FileStorage
	}
	if err := sandbox.Provision(w.ctx, b.js, b.storage); err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

func (b *broker) up() error {
	s, err := server.NewServer(&server.Options{
		DontListen: true, NoSigs: true, NoLog: true, MaxPayload: 8 << 20,
		JetStream: true, StoreDir: b.world.dir, JetStreamMaxMemory: 4 << 30, JetStreamMaxStore: 4 << 30,
	})
	if err != nil {
		return fmt.Errorf("start NATS: %w", err)
	}
	s.Start()
	conn, err := nats.Connect("", nats.InProcessServer(s), nats.NoReconnect(), nats.Timeout(time.Minute))
	if err != nil {
		s.Shutdown()
		return fmt.Errorf("connect to NATS: %w", err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.server = s
	b.js, err = jetstream.New(conn)
	return err
}

func (b *broker) close() {
	b.mu.Lock()
	s := b.server
	b.server = nil
	b.mu.Unlock()
	if s != nil {
		b.js.Conn().Close()
		s.Shutdown()
		s.WaitForShutdown()
	}
}

// use calls f once the server is up, and keeps it up meanwhile.
func (b *broker) use(f func(jetstream.JetStream) error) error {
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	return f(b.js)
}

// restart takes the server down for a while. It shuts down cleanly: this is no model of a power loss.
func (b *broker) restart(downtime time.Duration) error {
	return b.use(func(jetstream.JetStream) error {
		b.close()
		b.world.sleep(downtime)
		return b.up()
	})
}

func (b *broker) dial() (net.Conn, error) {
	b.mu.Lock()
	s := b.server
	b.mu.Unlock()
	if s == nil {
		return nil, errDown
	}
	return s.InProcessConn()
}

// unacked returns how many of a table's messages its durable has yet to see acked.
func (b *broker) unacked(ctx context.Context, t *model.Table) (n int, ok bool) {
	err := b.use(func(js jetstream.JetStream) error {
		durable, err := js.Consumer(ctx, sandbox.Stream, fmt.Sprint(stateName(t), "_e", b.world.epoch.Load()))
		if err == nil {
			n = int(durable.CachedInfo().NumPending) + durable.CachedInfo().NumAckPending
		}
		return err
	})
	return n, err == nil
}

func subjectOf(t *model.Table) string { return sandbox.Stream + "." + t.Name }
