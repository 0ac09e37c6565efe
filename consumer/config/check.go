package config

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/siphon-sf/siphon-sf/consumer/internal/table"
	"github.com/siphon-sf/siphon-sf/consumer/wire"
)

const (
	correctionsToken = "siphon_sf_corrections"
	// The field numbers that siphon.proto takes from Siphon's own.
	valueMemberMin, valueMemberMax, packageFieldMax = 3, 12, 7

	tagRunesMax = 256 // Snowflake's limit
)

var (
	natsName    = madeOf(`\w-`, 128) // fit for a bucket, a key, a durable and a subject's token
	streamName  = madeOf(`^\pZ\pC.*>/\\`, 255)
	natsSubject = regexp.MustCompile(`^[^\pZ\pC.*>]+(\.[^\pZ\pC.*>]+)*$`)
)

// claims holds the path of the first key to use each thing that must not be shared.
type claims map[claim]string

type claim struct{ kind, scope, value string }

func (l *loader) claim(taken claims, c claim, path, remedy string) {
	first, repeated := taken[c]
	if !repeated {
		taken[c] = path
	} else if !l.failed[first] {
		l.reject(path, "%s %q is also used on line %d; %s", c.kind, c.value, l.lines[first], remedy)
	}
}

// checkConsumer applies the rules that a field's tags cannot state.
func (l *loader) checkConsumer(c *Consumer, path string, taken claims) {
	at := path + ".application_identifier"
	if !natsName(c.ApplicationIdentifier) {
		l.reject(at, "cannot be part of a name in NATS; use up to 128 letters, digits, _ and -")
	}
	l.claim(taken, claim{"identifier", "", c.ApplicationIdentifier}, at, "give each consumer its own")
	l.checkQueueing(c.Queueing, path+".queueing")
	l.checkSnowflake(c.Snowflake, path+".snowflake")
	l.checkReconcile(c.Reconcile, path+".reconcile")
	for i, s := range c.Streams {
		at := fmt.Sprintf("%s.streams[%d]", path, i)
		l.checkStream(s, at)
		l.checkColumns(s.Columns, at, taken)
		l.claim(taken, claim{"identifier", path, s.Identifier}, at+".identifier", "give each stream its own")
		l.claim(taken, claim{"subject", path, s.Subject}, at+".subject", "list each table once")
		if !slices.Equal(s.PlainTags, c.Snowflake.PlainTags) {
			l.checkPlainTags(s.PlainTags, at)
		}
		if s.Ingest != c.Snowflake.Ingest || s.WriteMode != c.Snowflake.WriteMode {
			l.checkWriter(s.Settings, at)
		}
		if s.TargetLag != c.Snowflake.TargetLag {
			l.checkLag(s.TargetLag, at)
		}
		if l.failed[path+".snowflake"] || l.failed[path+".snowflake.database"] || l.failed[path+".snowflake.schema"] {
			continue // every target would repeat that problem
		}
		name, err := table.ParseName(s.Target, c.Snowflake.Database, c.Snowflake.Schema)
		if err != nil {
			l.reject(at+".target", "%v", err)
			continue
		}
		account := table.Upper(fmt.Sprint(c.Snowflake.Account, " ", c.Snowflake.Host, " ", c.Snowflake.Port))
		l.claim(taken, claim{"target", account, name.String()}, at+".target", "give each stream its own table")
	}
}

func (l *loader) checkQueueing(q Queueing, path string) {
	for server := range strings.SplitSeq(strings.TrimSuffix(q.URL, ","), ",") {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		// The parser's error would quote the URL, and any password in it.
		if u, err := url.Parse(server); err != nil || u.Host == "" {
			l.reject(path+".url", "is not a NATS address; write nats://HOST:PORT, and percent-encode a password in it")
		}
	}
	l.checkLogin(q, path)
	l.checkTLS(q.TLS, path+".tls_config")
	l.checkStore(q.ObjectStorage, path+".object_storage_config")
	if !streamName(q.StreamName) {
		l.reject(path+".stream_name", `cannot name a JetStream stream; leave out spaces and . * > / \`)
	}
	if n := q.Wire.BytesField; n >= valueMemberMin && n <= valueMemberMax {
		l.reject(path+".wire.bytes_field", "%d is another kind of value; use a number outside %d to %d", n, valueMemberMin, valueMemberMax)
	}
	if n := q.Wire.TypeOIDsField; n <= packageFieldMax {
		l.reject(path+".wire.type_oids_field", "%d is another field of a package; use a number above %d", n, packageFieldMax)
	}
	if _, err := wire.ParseLocator(q.Wire.Reference); err != nil {
		l.reject(path+".wire.reference", "%v", err)
	}
}

func (l *loader) checkWriter(s Settings, path string) {
	if s.WriteMode == WriteMerge && s.Ingest.IsStreaming() {
		l.reject(path+".write_mode", "merge cannot go with ingest: %s, which can only append; use ingest: auto, or write_mode: append", s.Ingest)
	}
}

func (l *loader) checkLag(lag time.Duration, path string) {
	if lag%time.Second != 0 {
		l.reject(path+".target_lag", "has a fraction of a second; write whole seconds")
	}
}

func (l *loader) checkStream(s Stream, path string) {
	switch {
	case !natsSubject.MatchString(s.Subject):
		l.reject(path+".subject", "is not one table's subject; leave out spaces, * and >, and any dot that is not between two words")
	case strings.HasPrefix(s.Subject, correctionsToken):
		l.reject(path+".subject", "starts with %s, which siphon-sf keeps for itself; use another subject", correctionsToken)
	}
	if parts, _ := table.SplitName(s.Source); len(parts) != 2 && !l.failed[path] && !l.failed[path+".subject"] {
		l.reject(path+".source", "is not a PostgreSQL table; write schema.table, with double quotes around a part that has a dot")
	}
}

func (l *loader) checkColumns(columns []Column, stream string, taken claims) {
	for i, c := range columns {
		at := fmt.Sprintf("%s.columns[%d]", stream, i)
		l.claim(taken, claim{"column", stream, table.Upper(c.Name)}, at+".name", "list each column once")
		if table.IsMetadata(c.Name) && (c.MaskingPolicy != "" || len(c.Tags) > 0) {
			l.reject(at+".name", "is a metadata column; name a column of the source table")
		}
		if c.MaskingPolicy != "" {
			l.checkName(c.MaskingPolicy, at+".masking_policy")
		}
		if c.ParsedMaskingPolicy != "" {
			l.checkName(c.ParsedMaskingPolicy, at+".parsed_masking_policy")
			if c.MaskingPolicy == "" {
				l.reject(at+".parsed_masking_policy", "would leave the column unmasked in the log; set masking_policy too")
			}
		}
		for _, tag := range slices.Sorted(maps.Keys(c.Tags)) {
			path := join(at+".tags", tag)
			l.checkName(tag, path)
			l.claim(taken, claim{"tag", at, table.Upper(tag)}, path, "give each tag one value")
			if utf8.RuneCountInString(c.Tags[tag]) > tagRunesMax {
				l.reject(path, "is too long; a tag's value has at most %d characters", tagRunesMax)
			}
		}
	}
}

func (l *loader) checkPlainTags(tags []string, block string) {
	for i, tag := range tags {
		l.checkName(tag, fmt.Sprintf("%s.plain_tags[%d]", block, i))
	}
}

func (l *loader) checkName(name, path string) {
	if parts, _ := table.SplitName(name); len(parts) == 0 || len(parts) > 3 {
		l.reject(path, "is not a name in Snowflake; write NAME, SCHEMA.NAME or DB.SCHEMA.NAME, with double quotes around a part that has a dot")
	}
}

// madeOf returns a test for one to lengthMax characters of a class. A counted repeat in the pattern would compile to megabytes.
func madeOf(class string, lengthMax int) func(string) bool {
	pattern := regexp.MustCompile(`^[` + class + `]+$`)
	return func(text string) bool { return utf8.RuneCountInString(text) <= lengthMax && pattern.MatchString(text) }
}
