package consumer

import (
	"context"
	"errors"
	"fmt"

	"github.com/siphon-sf/siphon-sf/consumer/internal/queue"
	"github.com/siphon-sf/siphon-sf/consumer/internal/table"
)

// streamReplaced means that the stream's sequences no longer follow those in the log, so new rows would lose to old ones.
type streamReplaced struct {
	evidence string
	epoch    int // the least that will do
}

func (e *streamReplaced) Error() string {
	return fmt.Sprintf("the stream was recreated or rolled back, or the epoch was lowered: %s; set queueing.epoch to %d, and restart", e.evidence, e.epoch)
}

// open returns a reader of the table's durable, which it creates from the mark if there is none.
func (l *loader) open(ctx context.Context) (*queue.Reader, error) {
	subject, heldMax := l.stream.Subject, 2*l.stream.Batch.MaxPackages
	reader, err := l.queue.Open(ctx, subject, heldMax)
	isNew := errors.Is(err, queue.ErrNoDurable)
	if err != nil && !isNew {
		return nil, err
	}
	if isNew {
		l.trusted = false // the whole stream may have gone with it
	}
	from, err := l.placeMark(ctx)
	if err != nil || !isNew {
		if err != nil && reader != nil {
			reader.Close()
		}
		return reader, err
	}
	if from > 1 {
		// A start beyond the end of another stream would skip all before it.
		if _, err := l.checkHistory(ctx); err != nil {
			return nil, err
		}
		if err := l.checkMarkedStream(ctx); err != nil {
			return nil, err
		}
		l.log.Warn("the table's durable is gone; creating it again", "from", from)
	}
	if err := l.queue.CreateDurable(ctx, subject, from); err != nil {
		return nil, err
	}
	return l.queue.Open(ctx, subject, heldMax)
}

// placeMark sees to it that the table has a mark in this epoch, and returns where a new durable must start.
func (l *loader) placeMark(ctx context.Context) (from uint64, err error) {
	epoch := l.config.Queueing.Epoch
	if l.state, err = l.queue.State(ctx, l.stream.Subject); err != nil {
		return 0, err
	}
	if mark := l.state.Mark; mark != nil && mark.Epoch >= epoch {
		return l.state.ResumesAfter(epoch) + 1, l.checkEpoch(mark)
	}
	stream, err := l.queue.Stream(ctx)
	if err != nil {
		return 0, err
	}
	// With no mark, only the log can say how far the table had got. A table that has nothing to lose need not wake the warehouse.
	previous := l.state.Mark
	if previous == nil && (epoch > 0 || stream.First > stream.Start) {
		if previous, err = l.checkHistory(ctx); err != nil {
			return 0, err
		}
	}
	err = l.update(ctx, func(s *queue.State) error {
		if s.Mark != nil && s.Mark.Epoch >= epoch {
			return l.checkEpoch(s.Mark) // another replica was first
		}
		s.Mark, s.Skipped, s.ReplayFrom, s.Trouble = &queue.Mark{Epoch: epoch, Sequence: stream.Start - 1}, nil, 0, nil
		if previous != nil && previous.Epoch == epoch {
			s.Mark = previous
		} else if previous != nil {
			s.Open(queue.Incident{Kind: queue.EpochRaised, Detail: fmt.Sprintf("the epoch went from %d to %d, and changes may have been lost with the old stream", previous.Epoch, epoch)})
		}
		return nil
	})
	if err == nil && previous != nil && previous.Epoch < epoch {
		err = l.queue.DeleteDurable(ctx, l.stream.Subject, previous.Epoch) // it would hold back Siphon's retention
	}
	return 1, err
}

func (l *loader) checkEpoch(mark *queue.Mark) error {
	switch epoch := l.config.Queueing.Epoch; {
	case mark == nil || mark.Epoch < epoch:
		return errAgain // the state has been lost since the table started
	case mark.Epoch > epoch:
		return &streamReplaced{fmt.Sprintf("the table has run in epoch %d", mark.Epoch), mark.Epoch}
	}
	return nil
}

// checkHistory holds the stream to the log's newest row, since NATS may have lost
// everything, marks included. It returns how far the log has got, or nil if it is empty.
func (l *loader) checkHistory(ctx context.Context) (*queue.Mark, error) {
	reconnects, epoch := l.queue.Reconnects(), l.config.Queueing.Epoch
	newest, storedAt, ok, err := l.newestRow(ctx)
	if err != nil {
		return nil, err
	}
	if ok && newest.Epoch > epoch {
		return nil, &streamReplaced{fmt.Sprintf("the log has rows of epoch %d", newest.Epoch), newest.Epoch}
	}
	if ok && newest.Epoch == epoch {
		if err := l.checkMessage(ctx, newest.Sequence, storedAt, "the log has a row of"); err != nil {
			return nil, err
		}
	}
	if l.trusted, l.trustedAt = true, reconnects; !ok {
		return nil, nil
	}
	return &queue.Mark{Epoch: newest.Epoch, Sequence: newest.Sequence - 1}, nil // that message may be written only in part
}

// checkMarkedStream fails if the mark was made on another stream, which a log cannot show if it is empty or its
// newest message has expired. The stream's own time of creation would not do: a restart can change it.
func (l *loader) checkMarkedStream(ctx context.Context) error {
	end := l.state.End
	if end.Epoch != l.config.Queueing.Epoch || end.Sequence == 0 {
		return nil
	}
	return l.checkMessage(ctx, end.Sequence, table.TimeText(end.StoredAt), "the table has seen")
}

// checkMessage fails if the stream ends before a message that is known, or has it from another time.
func (l *loader) checkMessage(ctx context.Context, sequence uint64, storedAt, knownBy string) error {
	if err := l.checkReaches(ctx, sequence, knownBy+" message"); err != nil {
		return err
	}
	m, err := l.queue.Message(ctx, sequence)
	if errors.Is(err, queue.ErrNoMessage) {
		return nil
	}
	if err == nil && table.TimeText(m.StoredAt) != storedAt {
		return &streamReplaced{fmt.Sprintf("message %d was stored at %s, and %s one from %s", sequence, table.TimeText(m.StoredAt), knownBy, storedAt), l.config.Queueing.Epoch + 1}
	}
	return err
}

func (l *loader) newestRow(ctx context.Context) (version table.Version, storedAt string, ok bool, err error) {
	layout, err := l.target.layout(ctx)
	if err != nil {
		return version, "", false, err
	}
	if newest := l.state.Newest; !layout.HasVersions() { // its rows do not say which message they are from
		return table.Version{Epoch: newest.Epoch, Sequence: newest.Sequence}, table.TimeText(newest.StoredAt), newest.Sequence > 0, nil
	}
	return l.snowflake.Newest(ctx, layout)
}

// checkReaches fails if the stream ends before a sequence that has been seen already.
func (l *loader) checkReaches(ctx context.Context, sequence uint64, seen string) error {
	stream, err := l.queue.Stream(ctx)
	if err == nil && sequence > stream.Last {
		return &streamReplaced{fmt.Sprintf("%s %d, which is beyond the stream's end", seen, sequence), l.config.Queueing.Epoch + 1}
	}
	return err
}

// confirmHistory checks the stream before a table's first write, and its first after a reconnect.
func (l *loader) confirmHistory(ctx context.Context, b *batch) error {
	if len(b.decoded) == 0 && b.obstacle == nil || l.trusted && l.trustedAt == l.queue.Reconnects() {
		return nil
	}
	_, err := l.checkHistory(ctx)
	return err
}
