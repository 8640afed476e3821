package gateway

import (
	"cmp"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/calendar"
	"github.com/perdure-run/agents/internal/core/sheet"
	"github.com/perdure-run/agents/starter"
)

const csvType = "text/csv"

var (
	fromParameter    = parameter{In: "query", Name: "from", Description: "The first moment of the report: a date, or a time such as `2030-01-31T09:00`."}
	untilParameter   = parameter{In: "query", Name: "until", Description: "The first moment that is left out."}
	zoneParameter    = parameter{In: "query", Name: "zone", Description: "The IANA time zone of dates, and of times with no offset. UTC by default."}
	byParameter      = parameter{In: "query", Name: "by", Description: "What the rows are divided by, joined by commas: day, agent, model and owner. All four by default."}
	toolParameter    = parameter{In: "query", Name: "tool", Description: "Keeps the calls of the tool with this id."}
	inDoubtParameter = parameter{In: "query", Name: "in_doubt", Description: "True keeps the calls of which nobody has said whether they happened.", Type: reflect.TypeFor[bool]()}

	usageParameters  = []parameter{agentParameter, ownerParameter, fromParameter, untilParameter, zoneParameter, byParameter}
	effectParameters = []parameter{agentParameter, ownerParameter, fromParameter, untilParameter, zoneParameter, toolParameter, inDoubtParameter}
)

// span keeps anyone but an operator to their own sessions.
func (c *call) span() (starter.Span, error) {
	filter, err := c.filter()
	span := starter.Span{Agent: filter.Agent, Owner: filter.Owner}
	if !c.who.has(RoleOperator) {
		span.Owner = c.who.Name
	}
	for name, into := range map[string]*time.Time{fromParameter.Name: &span.From, untilParameter.Name: &span.Until} {
		if text := c.query.Get(name); text != "" && err == nil {
			if *into, err = calendar.ParseTime(text, cmp.Or(c.query.Get(zoneParameter.Name), "UTC")); err != nil {
				err = invalid.because("%s: %v", name, err)
			}
		}
	}
	return span, err
}

func (c *call) usage() (*starter.UsageReport, error) {
	span, err := c.span()
	if err != nil {
		return nil, err
	}
	options := starter.UsageOptions{Span: span, Zone: c.query.Get(zoneParameter.Name)}
	for by := range strings.FieldsFuncSeq(c.query.Get(byParameter.Name), func(r rune) bool { return r == ',' }) {
		options.By = append(options.By, starter.Grouping(by))
	}
	return c.client.Usage(c.ctx, &options)
}

func (c *call) usageSheet() error {
	report, err := c.usage()
	if err != nil {
		return err
	}
	out := &download{call: c, name: "usage.csv"}
	return out.end(sheet.Usage(out, report.Rows))
}

func (c *call) effectOptions() (*starter.EffectsOptions, error) {
	span, err := c.span()
	inDoubt := c.query.Get(inDoubtParameter.Name)
	if !slices.Contains([]string{"", "true", "false"}, inDoubt) {
		err = invalid.because("in_doubt must be true or false")
	}
	return &starter.EffectsOptions{Span: span, Tool: c.query.Get(toolParameter.Name), InDoubt: inDoubt == "true", After: c.after()}, err
}

func (c *call) effects() (page[*agents.Effect], error) {
	listed, err := newPager[*agents.Effect](c)
	options, refusal := c.effectOptions()
	if err = cmp.Or(err, refusal); err != nil {
		return listed.page, err
	}
	for effect, err := range c.client.ListEffects(c.ctx, options) {
		if err != nil {
			return listed.page, err
		} else if added, err := listed.add(effect, string(effect.Cursor)); !added {
			return listed.page, err
		}
	}
	return listed.page, nil
}

func (c *call) effectsSheet() error {
	options, err := c.effectOptions()
	if err != nil {
		return err
	}
	out := &download{call: c, name: "effects.csv"}
	return out.end(sheet.Effects(out, c.client.ListEffects(c.ctx, options)))
}

// A download is CSV that a browser saves. Until its first byte, an error can still be the response.
type download struct {
	*call
	name  string
	begun bool
}

func (d *download) Write(data []byte) (int, error) {
	if !d.begun {
		d.w.Header().Set("Content-Type", csvType+"; charset=utf-8")
		d.w.Header().Set("Content-Disposition", "attachment; filename="+d.name)
	}
	d.begun = true
	return len(data), d.sendItem(data)
}

func (d *download) end(err error) error {
	if err != nil && d.begun {
		d.log(err)
		// Only a broken connection tells the client that the file is not whole.
		panic(http.ErrAbortHandler)
	}
	return err
}
