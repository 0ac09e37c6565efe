// Package queue reads a table's messages from JetStream, in order.
//
// JetStream hands out newer messages ahead of unacked older ones, after a crash
// and after a NAK. So a Reader rewinds its durable when it opens, never NAKs, and
// can check that the messages it holds are exactly the oldest unacked ones.
package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/siphon-sf/siphon-sf/consumer/config"
)

// requestTimeout bounds one request to JetStream.
const requestTimeout = 5 * time.Second

// SetupError is trouble in NATS that time will not cure. Its text names the remedy.
type SetupError struct{ text string }

func (e *SetupError) Error() string { return e.text }

func setupErrorf(format string, args ...any) error { return &SetupError{fmt.Sprintf(format, args...)} }

// Conn is one consumer's connection to NATS. It reconnects by itself, and is safe for concurrent use.
type Conn struct {
	nats        *nats.Conn
	js          jetstream.JetStream
	config      config.Queueing
	application string
	states      atomic.Pointer[jetstream.KeyValue]
	blobs       *blobStore
	denied      atomic.Pointer[denial] // the latest
}

// denial is the server's refusal of a subject. It comes apart from the request, which just times out.
type denial struct {
	err error
	at  time.Time
}

// Connect connects once. A nil dialer means TCP.
func Connect(cfg config.Queueing, application string, dialer nats.CustomDialer, log *slog.Logger) (*Conn, error) {
	options, err := accessOptions(cfg)
	if err != nil {
		return nil, err
	}
	c := &Conn{config: cfg, application: application, blobs: &blobStore{config: cfg.ObjectStorage}}
	options = append(options,
		nats.Name("siphon-sf "+application),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.CustomReconnectDelay(func(int) time.Duration { return time.Second }),
		// An ack kept through an outage could reach a recreated stream, and ack another message.
		nats.ReconnectBufSize(-1),
		// Room for a fetch and the status that ends it. The default allocates half a megabyte for each.
		nats.SyncQueueLen(2*fetchMessagesMax),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn("NATS connection lost", "error", err) }),
		nats.ReconnectHandler(func(*nats.Conn) { log.Info("NATS connection restored") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) {
				c.denied.Store(&denial{err, time.Now()})
			}
			log.Warn("NATS error", "error", err)
		}),
	)
	if dialer != nil {
		options = append(options, nats.SetCustomDialer(dialer))
	}
	if c.nats, err = nats.Connect(cfg.URL, options...); err != nil {
		return nil, explainConnect(cfg.URL, err)
	}
	if c.js, err = jetstream.New(c.nats, jetstream.WithDefaultTimeout(requestTimeout)); err != nil {
		c.nats.Close()
		return nil, err
	}
	return c, nil
}

// hosts returns a list of server URLs without their credentials.
func hosts(urls string) string {
	list := strings.Split(urls, ",")
	for i, u := range list {
		list[i] = strings.TrimSpace(u[strings.LastIndex(u, "@")+1:])
	}
	return strings.Join(list, ",")
}

// Close drops the connection.
func (c *Conn) Close() { c.nats.Close() }

// Address returns the server in use, without credentials.
func (c *Conn) Address() string { return hosts(c.nats.ConnectedUrl()) }

// IsConnected is false while it is reconnecting.
func (c *Conn) IsConnected() bool { return c.nats.IsConnected() }

// ServerVersion returns the version of the server in use, and whether it can rewind a durable.
func (c *Conn) ServerVersion() (version string, canReset bool) {
	var major, minor int
	version = c.nats.ConnectedServerVersion()
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	// While disconnected there is no version, and whatever is tried next fails anyway.
	return version, err != nil || major > 2 || major == 2 && minor >= 14
}

// explain gives a request's error its subject and, where there is one, its remedy.
func (c *Conn) explain(operation string, err error) error {
	switch denied := c.denied.Load(); {
	case errors.Is(err, context.DeadlineExceeded) && denied != nil && time.Since(denied.at) < 2*requestTimeout:
		return setupErrorf("%s: %v; give the NATS user the permissions in docs/nats.md", operation, denied.err)
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return setupErrorf("NATS has no stream %q; check queueing.stream_name, or start the Siphon producer, which creates it", c.config.StreamName)
	case errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return setupErrorf("%s: %v; enable JetStream on the server and for this account", operation, err)
	case errors.Is(err, nats.ErrReconnectBufExceeded):
		return fmt.Errorf("%s: not connected to NATS at %s; check that the server is up", operation, hosts(c.config.URL))
	}
	return fmt.Errorf("%s: %w", operation, err)
}
