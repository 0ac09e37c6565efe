package consumer

import (
	"context"
	"errors"
	"time"

	"github.com/siphon-sf/siphon-sf/consumer/internal/queue"
)

// measureBatch brings the gauges up to date with a batch that is about to be written.
func (l *loader) measureBatch(b *batch, behind int) {
	if l.metrics.Pending.Set(float64(b.count + behind)); b.isEmpty() && behind == 0 {
		l.metrics.Lag.CaughtUp()
	}
	l.measureRest(b)
}

func (l *loader) measureRest(b *batch) {
	if len(b.messages) > 0 {
		l.metrics.Lag.Waiting(b.messages[0].storedAt)
	}
}

// measureBacklog asks NATS what is waiting, for a table that may never get as far as a batch.
func (l *loader) measureBacklog(ctx context.Context) {
	backlog, err := l.queue.Backlog(ctx, l.stream.Subject)
	if errors.Is(err, queue.ErrNoDurable) {
		backlog.AckedThrough, err = l.state.ResumesAfter(l.config.Queueing.Epoch), nil
	}
	if stream, err := l.queue.Stream(ctx); err == nil {
		l.metrics.Retention(stream.MaxAge)
	}
	var oldest *queue.Message
	if err == nil && (backlog.Durable == "" || backlog.Unacked > 0) {
		changes, corrections := l.queue.Subjects(l.stream.Subject)
		oldest, err = l.queue.NextOf(ctx, backlog.AckedThrough+1, changes, corrections)
	}
	switch {
	case err != nil:
		l.metrics.Lag.Waiting(time.Now()) // anything may have been published from now on
		return
	case oldest == nil:
		l.metrics.Lag.CaughtUp()
	default:
		l.metrics.Lag.Waiting(oldest.StoredAt)
	}
	l.metrics.Pending.Set(float64(backlog.Unacked))
}
