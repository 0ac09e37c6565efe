package reconcile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/siphon-sf/siphon-sf/consumer/internal/queue"
	"github.com/siphon-sf/siphon-sf/consumer/internal/table"
	"github.com/siphon-sf/siphon-sf/consumer/wire"
)

const (
	// A correction holds about this much.
	correctionRowsMax, correctionBytesMax = 50_000, 16 << 20
	// No more than this many are in the stream and not yet acked, since other consumers share it.
	unackedMax = 4
	// A range with no more differing keys than this gets a correction for each. Any other is sent whole.
	singleKeysMax = 2
	// How many of the log's keys are looked for in the source, to tell a wrong one.
	sampleKeys = 1000
)

// RepairOptions say what to mend.
type RepairOptions struct {
	// All sends every source row first. Restart makes it start at the first, and not where the last one got to.
	All, Restart bool
	// Rounds bounds how often corrections are sent.
	Rounds int
	DryRun bool
	// Force allows most of the log's rows to be tombstoned.
	Force bool
	// ProducerReadsStandby allows a standby as the source.
	ProducerReadsStandby bool
}

// Repair is what a repair did, or would do. Its JSON is the command's.
type Repair struct {
	Table  string `json:"table"`
	DryRun bool   `json:"dry_run,omitempty"`
	// Resumed is set if --all went on from an earlier run.
	Resumed     bool `json:"resumed,omitempty"`
	Rounds      int  `json:"rounds"`
	Corrections int  `json:"corrections"`
	Rows        int  `json:"rows"`
	// Before is the first verification, and After the last. A dry run has no After.
	Before *Result `json:"before,omitempty"`
	After  *Result `json:"after,omitempty"`
}

type repairer struct {
	*Table
	report  *Repair
	encoder *wire.Encoder
	unacked []sent
	limit   int // rows to ask for, from the size of those so far
}

// sent is a correction that is in the stream.
type sent struct {
	sequence uint64
	high     table.Key
}

// Repair verifies the table and publishes corrections for what differs, until it is equal or the rounds are used up.
func (t *Table) Repair(ctx context.Context, options RepairOptions) (*Repair, error) {
	r := &repairer{Table: t, report: &Repair{Table: t.stream.Identifier, DryRun: options.DryRun}, limit: 1000, encoder: wire.NewEncoder(wire.Format{
		BytesField: t.Config.Queueing.Wire.BytesField, TypeOIDsField: t.Config.Queueing.Wire.TypeOIDsField})}
	if err := r.check(ctx, options); err != nil {
		return nil, err
	}
	if options.All {
		if err := r.sendAll(ctx, options); err != nil || options.DryRun {
			return r.report, err
		}
	}
	for {
		result, err := r.verify(ctx, options.DryRun)
		if err != nil {
			return r.report, err
		}
		if r.report.Before == nil {
			r.report.Before = result
		}
		if options.DryRun {
			r.report.Corrections = len(rangesToSend(result))
			return r.report, nil
		}
		if r.report.After = result; result.Equal || r.report.Rounds >= options.Rounds {
			return r.report, nil
		}
		r.report.Rounds++
		if err := r.sendRanges(ctx, rangesToSend(result)); err != nil {
			return r.report, err
		}
	}
}

// verify reads the catalogs again, since a correction may have given the log a column.
func (r *repairer) verify(ctx context.Context, dryRun bool) (_ *Result, err error) {
	if r.Table, err = OpenTable(ctx, r.Ends, r.stream, r.options); err != nil {
		return nil, err
	}
	if dryRun {
		return r.Verify(ctx)
	}
	return r.VerifyAndClose(ctx)
}

func (r *repairer) check(ctx context.Context, options RepairOptions) error {
	if r.isElastic() {
		return errors.New("it has ingest: streaming_elastic, under which a correction would stop the table; " +
			"restart the consumer with ingest: streaming, and repair with that config ten minutes later, when it takes corrections again")
	}
	if !r.layout.HasVersions() {
		return fmt.Errorf("%s has no %s, so a correction could overwrite a newer change; add that column first", r.layout.Name, table.VersionColumn)
	}
	if standby, err := r.Source.IsStandby(ctx); err != nil {
		return err
	} else if standby && !options.ProducerReadsStandby {
		return errors.New("the source is a standby, and one that is behind the producer would undo newer changes; use the primary, or --producer-reads-standby if the producer reads this very server")
	}
	if options.Force {
		return nil
	}
	keys, err := r.log.Sample(ctx, sampleKeys)
	if err != nil || len(keys) == 0 {
		return err
	}
	gone := len(keys)
	if err := r.rows.Values(ctx, keys, nil, func(table.Key, [][]byte) { gone-- }); err != nil {
		return err
	}
	if 2*gone > len(keys) {
		return fmt.Errorf("%s lacks %d of %d keys taken from %s, so most of the table would be deleted; a wrong DSN looks just like this, so check it, and then use --force",
			r.stream.Source, gone, len(keys), r.layout.Name)
	}
	return nil
}

func rangesToSend(result *Result) (ranges []table.Range) {
	for _, l := range result.leaves {
		if len(l.differing) > singleKeysMax {
			ranges = append(ranges, l.Range)
			continue
		}
		for _, key := range l.differing {
			ranges = append(ranges, table.Range{Low: key, High: key, IncludesLow: true})
		}
	}
	return ranges
}

func (r *repairer) sendRanges(ctx context.Context, ranges []table.Range) error {
	ignore := func(sent) error { return nil }
	for i, keys := range ranges {
		r.options.Progress("correcting", i, len(ranges))
		if err := r.send(ctx, keys, ignore); err != nil {
			return err
		}
	}
	return r.drain(ctx, 0, ignore)
}

// sendAll sends the whole table, and keeps its place in NATS as each correction is acked.
func (r *repairer) sendAll(ctx context.Context, options RepairOptions) error {
	state, err := r.Queue.State(ctx, r.stream.Subject)
	if err != nil {
		return err
	}
	var rest table.Range
	if r.report.Resumed = len(state.LoadedThrough) == len(r.layout.Key) && !options.Restart; r.report.Resumed {
		rest.Low = state.LoadedThrough
	}
	if options.DryRun {
		// The planner's estimate is 0 for a table that has not been analyzed, and knows nothing of a resumed load.
		r.report.Rows, err = r.rows.Count(ctx, rest, correctionRowsMax)
		r.report.Corrections = r.report.Rows/correctionRowsMax + 1
		return err
	}
	keepPlace := func(acked sent) error {
		r.options.Progress("loading", r.report.Rows, r.rows.Estimate)
		_, err := r.Queue.UpdateState(ctx, r.stream.Subject, func(s *queue.State) error {
			s.LoadedThrough = acked.high // nil after the last
			return nil
		})
		return err
	}
	if err := r.send(ctx, rest, keepPlace); err != nil {
		return err
	}
	return r.drain(ctx, 0, keepPlace)
}

// send publishes corrections that together cover a range.
func (r *repairer) send(ctx context.Context, rest table.Range, onAck func(sent) error) error {
	for more := true; more; {
		// The wait comes first, so that the rows are fresh when they are sent.
		if err := r.drain(ctx, unackedMax-1, onAck); err != nil {
			return err
		}
		// The fence must be read before the source is. Whatever is published after it may be newer than these rows.
		started := time.Now()
		stream, err := r.Queue.Stream(ctx)
		if err != nil {
			return err
		}
		correction := queue.Correction{Fence: queue.Mark{Epoch: r.Config.Queueing.Epoch, Sequence: stream.Last}, Range: rest}
		for _, c := range r.layout.KeyColumns() {
			correction.Key = append(correction.Key, c.Name)
		}
		events, last, err := r.read(ctx, rest)
		if err != nil {
			return err
		}
		if more = last != nil; more {
			correction.Range.High, rest = last, table.Range{Low: last, High: rest.High}
		}
		sequence, err := r.Queue.PublishCorrection(ctx, r.stream.Subject, correction, r.encoder.Encode(r.header(), events))
		if err != nil {
			return err
		}
		r.unacked = append(r.unacked, sent{sequence, correction.Range.High})
		r.report.Corrections, r.report.Rows = r.report.Corrections+1, r.report.Rows+len(events)
		if err := r.pace(ctx, started, len(events)); err != nil {
			return err
		}
	}
	return nil
}

// read returns a correction's worth of a range's rows. If more may follow, it returns the last one's key too.
func (r *repairer) read(ctx context.Context, keys table.Range) (events []wire.Event, last table.Key, err error) {
	size, returned := 0, 0
	err = r.rows.Read(ctx, keys, r.limit, r.sent, func(key table.Key, row [][]byte) {
		if returned++; size >= correctionBytesMax {
			return
		}
		event := wire.Event{Operation: wire.Snapshot, Values: make([]wire.Value, len(row))}
		for i, text := range row {
			if size += len(text) + 8; text != nil {
				event.Values[i] = wire.Value{Kind: wire.String, Bytes: bytes.Clone(text)}
			}
		}
		events, last = append(events, event), key
	})
	if returned < r.limit && returned == len(events) {
		return events, nil, err
	}
	r.limit = min(max(correctionBytesMax*len(events)/size, 2), correctionRowsMax)
	return events, last, err
}

func (r *repairer) header() wire.Header {
	h := wire.Header{Type: wire.Changes, Schema: r.source.Schema, Table: r.source.Name, Producer: "siphon-sf"}
	for _, c := range r.sent {
		h.Columns, h.TypeOIDs = append(h.Columns, c.Name), append(h.TypeOIDs, c.Type.WireOID())
	}
	return h
}

// drain waits until no more than so many corrections are unacked.
func (r *repairer) drain(ctx context.Context, most int, onAck func(sent) error) error {
	for ; len(r.unacked) > most; r.unacked = r.unacked[1:] {
		if err := r.awaitAcked(ctx, r.unacked[0].sequence); err != nil {
			return err
		}
		if err := onAck(r.unacked[0]); err != nil {
			return err
		}
	}
	return nil
}
