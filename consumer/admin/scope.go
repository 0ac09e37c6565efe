package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/siphon-sf/siphon-sf/consumer"
	"github.com/siphon-sf/siphon-sf/consumer/config"
	"github.com/siphon-sf/siphon-sf/consumer/internal/queue"
	"github.com/siphon-sf/siphon-sf/internal/cli"
)

// Scope says which tables a command is about, how to reach them, and where its result goes.
// Every command that takes one may run beside the consumer.
type Scope struct {
	Config *config.Config
	// ConfigPath is quoted in the commands that a report suggests.
	ConfigPath string
	// Consumer keeps only the consumer with this application identifier.
	Consumer string
	// Tables keeps only these streams, by identifier, subject, source or target.
	Tables []string
	// Options give the logger, and the ways to NATS and Snowflake.
	Options consumer.Options

	Out io.Writer
	// JSON makes a report or a list JSON.
	JSON bool
	// DryRun makes a command say what it would change, and change nothing.
	DryRun bool
}

// link is a chosen consumer, connected to NATS.
type link struct {
	Scope
	config config.Consumer // from withTables, with every stream, chosen or not
	queue  *queue.Conn
}

// chosen is a table that a command is about.
type chosen struct {
	*link
	stream config.Stream
}

var errNoStreams = usagef("the config has no streams; add one to a consumer of type snowflake")

// withTables connects to NATS for each consumer in scope, and passes on its tables in the config's order. It creates nothing.
func (s Scope) withTables(use func([]chosen) error) error {
	consumers, err := narrow(s.Config, s.Consumer, s.Tables)
	if err != nil {
		return err
	}
	s.Options.Logger = cmp.Or(s.Options.Logger, slog.Default())
	var tables []chosen
	for _, c := range consumers {
		conn, err := queue.Connect(c.Queueing, c.ApplicationIdentifier, s.Options.Dialer, s.Options.Logger)
		if err != nil {
			return err
		}
		defer conn.Close()
		i := slices.IndexFunc(s.Config.Consumers, func(whole config.Consumer) bool { return whole.ApplicationIdentifier == c.ApplicationIdentifier })
		l := &link{s, s.Config.Consumers[i], conn}
		for _, stream := range c.Streams {
			tables = append(tables, chosen{l, stream})
		}
	}
	if len(tables) == 0 {
		return errNoStreams
	}
	return use(tables)
}

// withTable is withTables for a command that takes exactly one.
func (s Scope) withTable(use func(chosen) error) error {
	return s.withTables(func(tables []chosen) error {
		if len(tables) > 1 {
			return usagef("%d tables are in scope, and this command takes one; choose it with --table, and --consumer if several have it", len(tables))
		}
		return use(tables[0])
	})
}

// action is an operator's change to a table.
type action struct {
	command string // such as "incidents close"
	what    string // reads on from "would"
	reason  string // the operator's, if the command takes one
}

// change is the one way by which a command alters a table's state or rows. It reports whether it did.
func (t chosen) change(ctx context.Context, a action, apply func(context.Context) error) (done bool, err error) {
	if t.DryRun {
		return false, t.say("would %s", a.what)
	}
	if err := apply(ctx); err != nil {
		return false, fmt.Errorf("%s: %s: %w", t.name(), a.what, err)
	}
	log := t.Options.Logger.With("consumer", t.config.ApplicationIdentifier, "table", t.stream.Identifier, "command", a.command, "action", a.what)
	if a.reason != "" {
		log = log.With("reason", a.reason)
	}
	log.InfoContext(ctx, "changed by an operator")
	t.audit(ctx, strings.NewReplacer(" ", "_", "-", "_").Replace(a.command), a.what, a.reason)
	return true, nil
}

// tableID names a table in JSON.
type tableID struct {
	Consumer string `json:"consumer"`
	Table    string `json:"table"`
}

func (t chosen) id() tableID { return tableID{t.config.ApplicationIdentifier, t.stream.Identifier} }

// name names a table to a person.
func (t chosen) name() string {
	if len(t.Config.Consumers) > 1 {
		return t.config.ApplicationIdentifier + "/" + t.stream.Identifier
	}
	return t.stream.Identifier
}

func (t chosen) say(format string, args ...any) error {
	_, err := fmt.Fprintf(t.Out, "%s: %s\n", t.name(), fmt.Sprintf(format, args...))
	return err
}

// report writes v as JSON, or else the text.
func (s Scope) report(v any, text string) error {
	if s.JSON {
		return cli.JSON(s.Out, v)
	}
	_, err := io.WriteString(s.Out, text)
	return err
}

var plainWord = regexp.MustCompile(`^[\w./:=@+-]+$`)

func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// command returns a command line for this consumer that can be pasted into a shell.
func (l *link) command(name string, flags ...any) string {
	words := []any{"siphon-sf", name, "--config", shellWord(cmp.Or(l.ConfigPath, "FILE"))}
	if len(l.Config.Consumers) > 1 {
		words = append(words, "--consumer", shellWord(l.config.ApplicationIdentifier))
	}
	return strings.TrimSpace(fmt.Sprintln(append(words, flags...)...))
}

// command returns a command line for this table alone.
func (t chosen) command(name string, flags ...any) string {
	return t.link.command(name, append([]any{"--table", shellWord(t.stream.Identifier)}, flags...)...)
}

// owners returns the replica that has each subject.
func (l *link) owners(ctx context.Context) (map[string]string, error) {
	var subjects []string
	for _, stream := range l.config.Streams {
		subjects = append(subjects, stream.Subject)
	}
	return l.queue.Owners(ctx, subjects)
}

// next returns the table's first message at or after a sequence, or nil.
func (t chosen) next(ctx context.Context, from uint64) (*queue.Message, error) {
	changes, corrections := t.queue.Subjects(t.stream.Subject)
	return t.queue.NextOf(ctx, from, changes, corrections)
}

// progress is how far a table has got. Without a durable, AckedThrough is where a new one would start after.
type progress struct {
	queue.State
	queue.Backlog
}

func (t chosen) progress(ctx context.Context) (p progress, err error) {
	if p.State, err = t.queue.State(ctx, t.stream.Subject); err != nil {
		return p, err
	}
	if p.Backlog, err = t.queue.Backlog(ctx, t.stream.Subject); !errors.Is(err, queue.ErrNoDurable) {
		return p, err
	}
	p.AckedThrough = p.ResumesAfter(t.config.Queueing.Epoch)
	return p, nil
}

// checkSequences fails unless the stream's sequences mean to the table what they mean to the operator.
func (t chosen) checkSequences(s *queue.State) error {
	switch epoch := t.config.Queueing.Epoch; {
	case s.Mark == nil:
		return fmt.Errorf("%s has never run; start siphon-sf consumer first", t.name())
	case s.Mark.Epoch != epoch:
		return fmt.Errorf("%s last ran in epoch %d, and the config has %d; use the config that the consumer runs with", t.name(), s.Mark.Epoch, epoch)
	case s.Trouble != nil && s.Trouble.Kind == queue.StreamReplaced:
		return fmt.Errorf("%s is stopped: %s", t.name(), s.Trouble.Reason)
	}
	return nil
}
