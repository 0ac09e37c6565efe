package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// ErrNoMessage means that the stream does not have a message, or no longer has.
var ErrNoMessage = errors.New("the stream has no such message")

// Stream is the stream at one moment.
type Stream struct {
	// First is the lowest sequence that it may still hold, and Last the highest that it has given out.
	First, Last uint64
	// Start is the sequence of its first message ever.
	Start               uint64
	FirstTime, LastTime time.Time
	MaxAge              time.Duration
	// KeepsAcked is false if an ack removes a message. Then First says nothing about loss.
	KeepsAcked bool
	// Subjects may hold wildcards.
	Subjects []string
	// HasSources is true if it copies other streams, whose messages need not fit Subjects.
	HasSources bool
	// Warnings name the settings that could lose messages unnoticed.
	Warnings []string
}

// Stream reads the stream's state.
func (c *Conn) Stream(ctx context.Context) (Stream, error) {
	stream, err := c.js.Stream(ctx, c.config.StreamName)
	if err != nil {
		return Stream{}, c.explain("read the stream's state", err)
	}
	info := stream.CachedInfo()
	start := max(info.Config.FirstSeq, 1)
	return Stream{
		First: max(info.State.FirstSeq, start), Last: info.State.LastSeq, Start: start, FirstTime: info.State.FirstTime, LastTime: info.State.LastTime,
		MaxAge: info.Config.MaxAge, KeepsAcked: info.Config.Retention == jetstream.LimitsPolicy, Warnings: warnings(&info.Config),
		Subjects: info.Config.Subjects, HasSources: info.Config.Mirror != nil || len(info.Config.Sources) > 0,
	}, nil
}

func warnings(cfg *jetstream.StreamConfig) (found []string) {
	for _, w := range []struct {
		applies bool
		text    string
	}{
		{cfg.MaxMsgsPerSubject > 0 && !cfg.DiscardNewPerSubject, "MaxMsgsPerSubject removes a table's messages without a trace; set it to -1"},
		{cfg.AllowMsgTTL, "AllowMsgTTL lets single messages expire without a trace; use a stream without it"},
		{cfg.AllowRollup, "AllowRollup lets one message remove a table's others without a trace; turn it off"},
		{cfg.Retention != jetstream.LimitsPolicy, fmt.Sprintf("retention %s leaves nothing to replay, and hides gaps; use Limits", cfg.Retention)},
	} {
		if w.applies {
			found = append(found, fmt.Sprintf("stream %s: %s", cfg.Name, w.text))
		}
	}
	return found
}

// Message returns the message with that sequence, whatever its subject, or ErrNoMessage. It consumes nothing.
func (c *Conn) Message(ctx context.Context, sequence uint64) (*Message, error) {
	stream, err := c.js.Stream(ctx, c.config.StreamName)
	if err != nil {
		return nil, c.explain(fmt.Sprintf("read message %d", sequence), err)
	}
	return c.getMessage(ctx, stream, sequence)
}

func (c *Conn) getMessage(ctx context.Context, stream jetstream.Stream, sequence uint64, options ...jetstream.GetMsgOpt) (*Message, error) {
	raw, err := stream.GetMsg(ctx, sequence, options...)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, fmt.Errorf("message %d: %w", sequence, ErrNoMessage)
	}
	if err != nil {
		return nil, c.explain(fmt.Sprintf("read message %d", sequence), err)
	}
	return c.message(raw.Subject, raw.Sequence, raw.Time, raw.Header, raw.Data), nil
}

// Reconnects counts how often the connection has been made again, each time perhaps to a server with another history.
func (c *Conn) Reconnects() uint64 { return c.nats.Stats().Reconnects }
