// Package syntax parses the part of Snowflake's SQL that the emulator accepts.
// Every token of an accepted statement has been understood; anything else is error 001003.
package syntax

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
)

const (
	nameLengthMax = 255
	// Keeps a statement of nothing but parentheses from exhausting the stack.
	depthMax = 200
)

func words(list string) map[string]bool {
	set := map[string]bool{}
	for _, word := range strings.Fields(list) {
		set[word] = true
	}
	return set
}

var (
	reserved = words(`ALL ALTER AND ANY AS BETWEEN BY CHECK COLUMN CONNECT CREATE CURRENT DELETE DISTINCT DROP ELSE
		EXISTS FOLLOWING FOR FROM GRANT GROUP HAVING ILIKE IN INCREMENT INSERT INTERSECT INTO IS LIKE MINUS NOT NULL OF
		ON OR ORDER QUALIFY REGEXP REVOKE RLIKE ROW ROWS SAMPLE SELECT SET SOME START TABLE TABLESAMPLE THEN TO TRIGGER
		UNION UNIQUE UPDATE VALUES WHENEVER WHERE WINDOW WITH`)
	notAlias = words("CROSS FULL INNER JOIN LATERAL LEFT NATURAL RIGHT USING LIMIT OFFSET FETCH EXCEPT")
	// These are functions even without parentheses, so no column can have their names.
	bareFunctions = words("CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER LOCALTIME LOCALTIMESTAMP")
)

type parser struct {
	sql        string
	tokens     []token
	at         int
	depth      int
	binds      int
	foldQuoted bool
}

// Parse reads one statement. foldQuoted is the session's QUOTED_IDENTIFIERS_IGNORE_CASE.
func Parse(sql string, foldQuoted bool) (s Statement, err error) {
	defer refusal.Catch(&err)
	p := parser{sql: sql, tokens: tokenize(sql), foldQuoted: foldQuoted}
	s = p.statement()
	if p.take(";") && p.peek().kind != tokenEnd {
		return nil, refusal.StatementCount.New("Actual statement count did not match the desired statement count 1.")
	}
	p.require(p.peek().kind == tokenEnd)
	return s, nil
}

// ParseName reads a dotted name given as text, as to a table function.
func ParseName(text string) (name Name, err error) {
	defer refusal.Catch(&err)
	p := parser{sql: text, tokens: tokenize(text)}
	name = p.name()
	p.require(p.peek().kind == tokenEnd)
	return name, nil
}

// ParseIdentifier reads one name given outside a statement, as at login.
func ParseIdentifier(text string) string {
	if len(text) > 2 && text[0] == '"' && text[len(text)-1] == '"' {
		return strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
	}
	return strings.ToUpper(text)
}

func (p *parser) peek() token { return p.tokens[p.at] }

func (p *parser) next() token {
	p.require(p.peek().kind != tokenEnd)
	p.at++
	return p.tokens[p.at-1]
}

func (p *parser) require(ok bool) {
	if !ok {
		refusal.Raise(unexpected(p.sql, p.peek()))
	}
}

// sees reports whether the next tokens are these space-separated keywords and symbols.
func (p *parser) sees(phrase string) bool {
	at := p.at
	defer func() { p.at = at }()
	return p.take(phrase)
}

func (p *parser) take(phrase string) bool {
	at := p.at
	if !strings.HasPrefix(phrase, p.tokens[at].text) { // as for most that are tried
		return false
	}
	for word := range strings.SplitSeq(phrase, " ") {
		if t := p.tokens[at]; t.text != word || t.kind != tokenWord && t.kind != tokenSymbol {
			return false
		}
		at++
	}
	p.at = at
	return true
}

// takeAny returns the first of the phrases that comes next, or "".
func (p *parser) takeAny(phrases ...string) string {
	if i := slices.IndexFunc(phrases, p.take); i >= 0 {
		return phrases[i]
	}
	return ""
}

func (p *parser) expect(phrases ...string) string {
	found := p.takeAny(phrases...)
	p.require(found != "")
	return found
}

func (p *parser) expectKind(kind tokenKind) string {
	p.require(p.peek().kind == kind)
	return p.next().text
}

func (p *parser) integer() int {
	n, err := strconv.ParseInt(p.peek().text, 10, 32)
	p.require(err == nil && p.peek().kind == tokenNumber)
	p.at++
	return int(n)
}

func (p *parser) seesIdentifier() bool {
	t := p.peek()
	return t.kind == tokenQuoted || t.kind == tokenWord && !reserved[t.text]
}

func (p *parser) identifier() string {
	name := p.peek().text
	p.require(p.seesIdentifier() && name != "" && utf8.RuneCountInString(name) <= nameLengthMax)
	p.at++
	if p.foldQuoted {
		return strings.ToUpper(name)
	}
	return name
}

func (p *parser) name() Name {
	name := Name{p.identifier()}
	for len(name) < 3 && p.take(".") {
		name = append(name, p.identifier())
	}
	return name
}

// textSince returns the source of the tokens read since the one at index start.
func (p *parser) textSince(start int) string {
	return p.sql[p.tokens[start].start:p.tokens[p.at-1].end]
}

func (p *parser) descend() func() {
	p.depth++
	p.require(p.depth <= depthMax)
	return func() { p.depth-- }
}

func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.take(",") {
		items = append(items, item())
	}
	return items
}

func enclosed[T any](p *parser, inner func() T) T {
	p.expect("(")
	v := inner()
	p.expect(")")
	return v
}

func enclosedList[T any](p *parser, item func() T) []T {
	return enclosed(p, func() []T { return list(p, item) })
}

func (p *parser) optionalColumns() []string {
	if !p.sees("(") || p.seesQuery() {
		return nil
	}
	return enclosedList(p, p.identifier)
}
