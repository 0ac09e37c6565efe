package plan

import (
	"maps"
	"slices"
)

// Fault is tied to a logical point and not to a time, so that it means the same in every mode.
type Fault struct {
	Do Action `json:"do"`
	// At defaults to the first of the action's points.
	At Point `json:"at,omitempty"`
	// Nth counts how often the point is reached, by any replica. The default is 1.
	Nth int `json:"nth,omitempty"`
	// Table counts only that table's points. A fault that lasts then hits that table alone.
	Table string `json:"table,omitempty"`
	// For is how long it lasts: until the restart, for a crash.
	For Duration `json:"for,omitempty"`
}

// Point is a moment in a consumer's work.
type Point string

// The points.
const (
	BeforeWrite Point = "before_write" // the statement has not reached Snowflake; the file of a COPY has
	DuringWrite Point = "during_write" // it has, and will commit
	AfterWrite  Point = "after_write"  // it has committed, and the reply is on its way
	BeforeAck   Point = "before_ack"
	BetweenAcks Point = "between_acks" // before an ack that follows another for the same write
	Upload      Point = "upload"       // a file is on its way to the stage
	Append      Point = "append"       // rows are on their way to a named channel
	Commit      Point = "commit"       // they have been taken, and the consumer asks whether they are committed
	Lookup      Point = "lookup"       // before a read of the log
	Catalog     Point = "catalog"      // before a read of a table's columns or key, or a change to them
	Download    Point = "download"     // NATS has begun to send a package's object, and has yet to confirm that
)

// Action is what goes wrong.
type Action string

// The actions.
const (
	Crash              Action = "crash" // abrupt: nothing more of the replica's reaches NATS or Snowflake
	Pause              Action = "pause" // the replica freezes, and later goes on as if nothing had happened
	RestartNATS        Action = "restart_nats"
	DisconnectNATS     Action = "disconnect_nats"
	LoseAck            Action = "lose_ack"
	Slow               Action = "slow"         // the statement takes that long
	LoseReply          Action = "lose_reply"   // the statement commits, and the connection breaks; or a download is never confirmed
	LateCommit         Action = "late_commit"  // the replica crashes; its statement commits once newer rows are in
	ShortWrite         Action = "short_write"  // the statement succeeds, with a row missing
	LoseUpload         Action = "lose_upload"  // the upload reports success, and stores nothing
	ShortUpload        Action = "short_upload" // the file arrives without its last row
	Timeout            Action = "timeout"      // no reply, and no commit
	HTTP429            Action = "http_429"
	HTTP503            Action = "http_503"
	ExpireToken        Action = "expire_token"   // the driver can renew it
	ExpireSession      Action = "expire_session" // only a new login helps
	SuspendedWarehouse Action = "suspended_warehouse"
	ExhaustedQuota     Action = "exhausted_quota"

	RejectRow         Action = "reject_row"         // Snowpipe Streaming commits the rows around one, once
	ReopenChannel     Action = "reopen_channel"     // another writer opens it, which discards uncommitted rows in silence
	InvalidateChannel Action = "invalidate_channel" // they are discarded, and Snowflake says so
	DropChannel       Action = "drop_channel"
)

var (
	anyPoint       = []Point{BeforeWrite, DuringWrite, AfterWrite, BeforeAck, BetweenAcks, Upload, Commit, Lookup, Catalog}
	statementPoint = []Point{BeforeWrite, Lookup, Catalog}
	channelPoint   = []Point{Commit, Append}
	warehousePoint = []Point{BeforeWrite, Lookup}
)

var actions = map[Action]struct {
	points []Point
	isStep bool // it needs no statement or ack to act on
}{
	Crash: {anyPoint, true}, Pause: {anyPoint, true}, RestartNATS: {anyPoint, true}, DisconnectNATS: {anyPoint, true},
	LoseAck: {points: []Point{BeforeAck, BetweenAcks}},
	Slow:    {points: statementPoint}, Timeout: {points: statementPoint},
	LoseReply:  {points: []Point{AfterWrite, Download}},
	LateCommit: {points: []Point{BeforeWrite}}, ShortWrite: {points: []Point{BeforeWrite}},
	LoseUpload: {points: []Point{Upload}}, ShortUpload: {points: []Point{Upload}},
	HTTP429: {statementPoint, true}, HTTP503: {statementPoint, true},
	ExpireToken: {points: statementPoint}, ExpireSession: {points: statementPoint},
	SuspendedWarehouse: {warehousePoint, true}, ExhaustedQuota: {warehousePoint, true},
	RejectRow: {points: []Point{Append}}, ReopenChannel: {points: channelPoint},
	InvalidateChannel: {points: channelPoint}, DropChannel: {points: channelPoint},
}

// Actions lists every action, sorted.
func Actions() []Action { return slices.Sorted(maps.Keys(actions)) }

// Points lists where an action can happen.
func (a Action) Points() []Point { return actions[a].points }

// IsStep reports whether a step may bring the action about.
func (a Action) IsStep() bool { return actions[a].isStep }

// Point returns where the fault happens.
func (f Fault) Point() Point {
	if f.At == "" {
		return f.Do.Points()[0]
	}
	return f.At
}
