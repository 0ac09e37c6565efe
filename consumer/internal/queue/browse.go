package queue

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// AnySubject matches every message of the stream.
const AnySubject = ">"

// NextOf returns the first message on any of the full subjects at or after a sequence, or nil. It consumes nothing.
func (c *Conn) NextOf(ctx context.Context, from uint64, subjects ...string) (first *Message, err error) {
	stream, err := c.js.Stream(ctx, c.config.StreamName)
	if err != nil {
		return nil, c.explain("read the stream's state", err)
	}
	for _, subject := range subjects {
		m, err := c.getMessage(ctx, stream, max(from, 1), jetstream.WithGetMsgSubject(subject))
		if err != nil && !errors.Is(err, ErrNoMessage) {
			return nil, err
		}
		if m != nil && (first == nil || m.Sequence < first.Sequence) {
			first = m
		}
	}
	return first, nil
}

// SequenceAt returns a sequence that parts the messages stored before a time from the rest.
// It searches by halves, since asking the server would take a consumer.
func (c *Conn) SequenceAt(ctx context.Context, stream Stream, at time.Time) (uint64, error) {
	low, high := stream.First, stream.Last+1
	for low < high {
		middle := low + (high-low)/2
		m, err := c.NextOf(ctx, middle, AnySubject)
		if err != nil {
			return 0, err
		}
		if m != nil && m.StoredAt.Before(at) {
			low = m.Sequence + 1
		} else {
			high = middle
		}
	}
	return low, nil
}

// Counts returns how many messages the stream holds on each full subject that has any.
func (c *Conn) Counts(ctx context.Context) (map[string]uint64, error) {
	var info *jetstream.StreamInfo
	stream, err := c.js.Stream(ctx, c.config.StreamName)
	if err == nil {
		info, err = stream.Info(ctx, jetstream.WithSubjectFilter(AnySubject))
	}
	if err != nil {
		return nil, c.explain("list the stream's subjects", err)
	}
	return info.State.Subjects, nil
}

// HasDelivered reports whether a table has a durable that has ever handed out a message.
func (c *Conn) HasDelivered(ctx context.Context, subject string) (bool, error) {
	durable, err := c.durable(ctx, subject)
	if errors.Is(err, ErrNoDurable) {
		return false, nil
	}
	return err == nil && durable.CachedInfo().Delivered.Consumer > 0, err
}
