package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/siphon-sf/siphon-sf/consumer/internal/table"
)

// Load reads the file at path, with variables from the environment. Unlike
// Parse, it also checks that the files which a queueing block names can be read.
func Load(path string) (*Config, error) {
	data, err := os.ReadFile(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if err != nil {
		return nil, fmt.Errorf("read config %q: %w; give the path of a YAML file like config.example.yaml", path, err)
	}
	return (&loader{lookupEnv: os.LookupEnv, opensFiles: true}).load(path, data)
}

// Parse reads a file's contents. Its error lists every problem, each on a line
// that starts with name and a line number, and never quotes a secret. With a nil
// lookupEnv, no variable is set.
func Parse(name string, data []byte, lookupEnv func(string) (string, bool)) (*Config, error) {
	if lookupEnv == nil {
		lookupEnv = func(string) (string, bool) { return "", false }
	}
	return (&loader{lookupEnv: lookupEnv}).load(name, data)
}

func (l *loader) load(name string, data []byte) (*Config, error) {
	l.lines, l.failed = map[string]int{}, map[string]bool{}
	var cfg Config
	if root := l.parseYAML(data); root != nil {
		l.decodeStruct(root, reflect.ValueOf(&cfg).Elem(), "")
	}
	if len(l.problems) > 0 {
		return nil, l.report(name)
	}
	return &cfg, nil
}

// loader holds the state of one Parse. A path names a key, as in consumers[0].queueing.url.
type loader struct {
	lookupEnv  func(string) (string, bool)
	opensFiles bool
	lines      map[string]int  // by path
	failed     map[string]bool // by path; one mistake gets one message
	problems   []problem
}

type problem struct {
	line       int
	path, text string
}

func (l *loader) rejectLine(line int, text string) {
	l.problems = append(l.problems, problem{line: line, text: text})
}

// reject records a problem with a key, at its line or else that of the nearest block around it.
func (l *loader) reject(path, format string, args ...any) {
	line := 0
	for at := path; at != ""; at = at[:max(0, strings.LastIndexAny(at, ".["))] {
		if l.failed[at] {
			return
		}
		line = cmp.Or(line, l.lines[at])
	}
	l.failed[path] = true
	l.problems = append(l.problems, problem{max(line, 1), path, fmt.Sprintf(format, args...)})
}

func (l *loader) report(name string) error {
	slices.SortStableFunc(l.problems, func(a, b problem) int { return a.line - b.line })
	var errs []error
	seen := map[problem]bool{}
	for _, p := range l.problems {
		// An anchor's mistake is met once for each alias.
		same := problem{p.line, p.path[strings.LastIndex(p.path, ".")+1:], p.text}
		if seen[same] {
			continue
		}
		seen[same] = true
		if p.path != "" {
			p.text = p.path + ": " + p.text
		}
		errs = append(errs, fmt.Errorf("%s:%d: %s", name, p.line, p.text))
	}
	if len(errs) > 1 {
		return fmt.Errorf("%s has %d problems:\n%w", name, len(errs), errors.Join(errs...))
	}
	return errs[0]
}

func (l *loader) decodeConsumers(list *node, cfg *Config, path string) {
	before := len(l.problems)
	taken := claims{}
	for i, item := range list.items {
		at := l.enterItem(path, i, item)
		if kind, other := l.otherType(item, at); other {
			cfg.Skipped = append(cfg.Skipped, fmt.Sprintf("%s (type %s)", cmp.Or(item.get("application_identifier").text, at), kind))
			continue
		}
		c := defaultConsumer()
		c.Queueing.ObjectStorage.BucketName = cmp.Or(l.olderBucketName(item, at), c.Queueing.ObjectStorage.BucketName)
		l.decodeStruct(item, reflect.ValueOf(&c).Elem(), at)
		c.Type = consumerType
		l.checkConsumer(&c, at, taken)
		cfg.Consumers = append(cfg.Consumers, c)
		cfg.Prometheus, cfg.HTTP = cfg.Prometheus.or(c.Prometheus), cfg.HTTP.or(c.HTTP)
	}
	if len(cfg.Consumers) == 0 && len(l.problems) == before {
		l.reject(path, "no entry has type: %s; add one", consumerType)
	}
}

// or returns the listener if it has a port, and otherwise a consumer's own.
func (top Listener) or(own Listener) Listener {
	if top.Port != 0 || own.Port == 0 {
		return top
	}
	return Listener{own.Port, cmp.Or(own.Host, top.Host)}
}

// otherType reports whether a consumer is another program's, and if so its type.
func (l *loader) otherType(consumer *node, path string) (string, bool) {
	written := consumer.get("type")
	kind, err := l.expand(written.text)
	if err != nil || kind == "" || strings.EqualFold(kind, consumerType) {
		return "", false
	}
	// Passing over a slip of the hand would leave its tables unreplicated.
	if levenshtein.ComputeDistance(strings.ToLower(kind), consumerType) <= 2 || !natsName(kind) {
		l.lines[path+".type"] = written.line
		l.reject(path+".type", "%q is no type of consumer; did you mean %s?", kind, consumerType)
		return "", false
	}
	return written.text, true
}

func (l *loader) decodeStreams(list *node, c *Consumer, path string) {
	c.Snowflake.RefreshWarehouse = cmp.Or(c.Snowflake.RefreshWarehouse, c.Snowflake.Warehouse)
	for i, item := range list.items {
		s := Stream{Settings: c.Snowflake.Settings}
		l.decodeStruct(item, reflect.ValueOf(&s).Elem(), l.enterItem(path, i, item))
		if s.Source == "" {
			s.Source = s.Subject
			if strings.ContainsAny(s.Subject, `."`) {
				s.Source = table.Quote(s.Subject)
			}
		}
		if parts, _ := table.SplitName(s.Source); len(parts) == 1 {
			s.Source = defaultSourceSchema + "." + s.Source
		}
		if s.WriteMode == WriteMerge {
			s.Current, s.KeepEveryEvent = CurrentView, false
		}
		c.Streams = append(c.Streams, s)
	}
}

func (l *loader) enterItem(path string, i int, item *node) string {
	path = fmt.Sprintf("%s[%d]", path, i)
	l.lines[path] = item.line
	return path
}
