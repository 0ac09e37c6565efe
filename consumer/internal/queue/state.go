package queue

import (
	"context"
	"time"
)

const stateVersion = 1

// State is what NATS keeps about one table besides its durable. It is one entry
// of a key-value bucket, so that one request reads it and changes are atomic. Its JSON is a stored format.
type State struct {
	Version  int    `json:"version"`
	Consumer string `json:"consumer"`
	Subject  string `json:"subject"`
	// Target is the log that the table was last run with.
	Target string `json:"target,omitempty"`
	// Mark is nil until a replica has run the table.
	Mark      *Mark      `json:"mark,omitempty"`
	Incidents []Incident `json:"incidents,omitempty"`
	// Trouble is what the table's last attempt ended in, or nil.
	Trouble *Trouble `json:"trouble,omitempty"`
	// Flagged counts the values that have been written with a flag, repeats included.
	Flagged int `json:"flagged,omitempty"`
	// Skipped lists the messages of the mark's epoch that an operator has set aside.
	Skipped []uint64 `json:"skipped,omitempty"`
	// ReplayFrom is where a new durable must start, while a replay replaces the old one.
	ReplayFrom uint64 `json:"replay_from,omitempty"`
	// LoadedThrough is the last key that an unfinished repair --all has had acked.
	LoadedThrough []string `json:"loaded_through,omitempty"`
	// Newest is the newest message let into a log that is ordered by time.
	Newest Stamp `json:"newest,omitzero"`
	// End is the stream's last message when the mark last moved.
	End Stamp `json:"end,omitzero"`
	// ErrorTable is as reconcile last counted it. It outlasts the incident, so that the same rows open no other.
	ErrorTable ErrorTable `json:"error_table,omitzero"`
	Streamed   Streamed   `json:"streamed,omitzero"`
}

// Streamed is what the next writer must know of Snowpipe Streaming's use.
type Streamed struct {
	// Columns are the log's when it was last streamed to, and ChangedAt is when they were last found to differ.
	Columns   []string  `json:"columns,omitempty"`
	ChangedAt time.Time `json:"changed_at,omitzero"`
	// BufferedAt is when the elastic channel last took rows.
	BufferedAt time.Time `json:"buffered_at,omitzero"`
}

// ErrorTable sums up the rows that Snowflake has rejected and kept.
type ErrorTable struct {
	Rows   int       `json:"rows"`
	Newest time.Time `json:"newest"`
}

// Equal reports whether nothing has been added or removed.
func (e ErrorTable) Equal(other ErrorTable) bool {
	return e.Rows == other.Rows && e.Newest.Equal(other.Newest)
}

func (s *State) version() (got, want int) { return s.Version, stateVersion }

// ResumesAfter returns the sequence that a new durable in an epoch would start after.
func (s *State) ResumesAfter(epoch int) uint64 {
	switch {
	case s.ReplayFrom > 0:
		return s.ReplayFrom - 1
	case s.Mark != nil && s.Mark.Epoch == epoch:
		return s.Mark.Sequence
	}
	return 0
}

// Mark is a sequence at or below which each of the table's messages is written, set aside, or covered
// by an incident. The durable's ack floor cannot serve: it jumps over messages that retention removes.
type Mark struct {
	Epoch    int    `json:"epoch"`
	Sequence uint64 `json:"sequence"`
}

// Stamp names a message, and gives its time.
type Stamp struct {
	Epoch    int       `json:"epoch"`
	Sequence uint64    `json:"sequence"`
	StoredAt time.Time `json:"stored_at"`
}

// TroubleKind says what a table is waiting for. Its spellings are stored.
type TroubleKind string

// The kinds of trouble. All but the first stop a table.
const (
	Transient      TroubleKind = "transient"
	Setup          TroubleKind = "setup"
	BadPackage     TroubleKind = "bad_package"
	MissingColumns TroubleKind = "missing_columns"
	StreamReplaced TroubleKind = "stream_replaced"
)

// Trouble is why a table is not moving.
type Trouble struct {
	Kind   TroubleKind `json:"kind"`
	Reason string      `json:"reason"`
	// Sequence is the message at fault, if one is.
	Sequence uint64    `json:"sequence,omitempty"`
	Since    time.Time `json:"since"`
}

func (c *Conn) emptyState(subject string) *State {
	return &State{Version: stateVersion, Consumer: c.application, Subject: subject}
}

// State returns a table's state. It creates nothing.
func (c *Conn) State(ctx context.Context, subject string) (State, error) {
	state := c.emptyState(subject)
	_, err := c.read(ctx, c.stateName(subject), state)
	return *state, err
}

// UpdateState stores what change makes of a table's state, and returns it. If
// another replica gets there first, change is called again.
func (c *Conn) UpdateState(ctx context.Context, subject string, change func(*State) error) (State, error) {
	state, err := update(ctx, c, c.stateName(subject), func() *State { return c.emptyState(subject) }, change)
	return *state, err
}
