package gateway

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/starter"
)

type newSession struct {
	Agent          string                `json:"agent"`
	Title          string                `json:"title,omitempty"`
	PermissionMode agents.PermissionMode `json:"permission_mode,omitempty" jsonschema:"auto, ask or deny. It may be stricter than the agent's, never looser."`
	OutputSchema   json.RawMessage       `json:"output_schema,omitempty" jsonschema:"A JSON Schema for the final answers."`
	trustedSettings
}

// trustedSettings are for operators only. With them a user could take an id that
// an application means to use, or speak to the tools and the model as the application.
type trustedSettings struct {
	ID              string                     `json:"id,omitempty" jsonschema:"For operators."`
	Owner           string                     `json:"owner,omitempty" jsonschema:"For operators. The caller by default."`
	Instructions    string                     `json:"instructions,omitempty" jsonschema:"For operators. Appended to the agent's."`
	Model           string                     `json:"model,omitempty" jsonschema:"For operators."`
	ReasoningEffort string                     `json:"reasoning_effort,omitempty" jsonschema:"For operators."`
	Inputs          map[string]json.RawMessage `json:"inputs,omitempty" jsonschema:"For operators. They reach tools and hooks, never the model."`
	History         []json.RawMessage          `json:"history,omitempty" jsonschema:"For operators. Entries to import, as export gives them."`
}

func (t trustedSettings) isSet() bool {
	return cmp.Or(t.ID, t.Owner, t.Instructions, t.Model, t.ReasoningEffort) != "" || len(t.Inputs)+len(t.History) > 0
}

func (c *call) sessionOptions(in newSession) (*starter.SessionOptions, error) {
	switch {
	case in.Agent == "":
		return nil, invalid.because("the body needs an agent")
	case in.isSet() && !c.who.has(RoleOperator):
		return nil, forbidden.because("only an operator may set id, owner, instructions, model, reasoning_effort, inputs or history")
	}
	if err := c.mayStart(in.Agent); err != nil {
		return nil, err
	}
	options := &starter.SessionOptions{
		ID: in.ID, IdempotencyKey: c.ownKey(), Title: in.Title, Owner: cmp.Or(in.Owner, c.who.Name), Instructions: in.Instructions,
		Model: in.Model, ReasoningEffort: in.ReasoningEffort, PermissionMode: in.PermissionMode, Inputs: in.Inputs,
	}
	options.SignedIn = c.isOwner(options.Owner)
	if len(in.OutputSchema) > 0 && string(in.OutputSchema) != "null" {
		options.OutputType = &agents.OutputType{Schema: in.OutputSchema}
	}
	var lines bytes.Buffer
	for _, entry := range in.History {
		_ = json.Compact(&lines, entry) // it has been decoded once
		lines.WriteByte('\n')
	}
	var err error
	options.History, err = starter.ReadHistory(&lines)
	return options, err
}

func (c *call) startSession(in newSession) (*agents.SessionInfo, error) {
	options, err := c.sessionOptions(in)
	if err != nil {
		return nil, err
	}
	session, err := c.client.StartSession(c.ctx, in.Agent, options)
	if err != nil {
		return nil, err
	}
	return session.Info(c.ctx)
}

func (c *call) listSessions() (page[*agents.SessionInfo], error) {
	listed, err := newPager[*agents.SessionInfo](c)
	if err != nil {
		return listed.page, err
	}
	filter, err := c.filter()
	if err != nil {
		return listed.page, err
	}
	if !c.who.has(RoleOperator) {
		filter.Owner = c.who.Name
	}
	sessions, next, err := c.client.ListSessionsPage(c.ctx, string(c.after()), listed.size, &filter)
	if err == nil && len(sessions) == 0 && c.after() == "" && filter.Words != "" && cmp.Or(filter.Agent, string(filter.Status), string(filter.Standing)) == "" {
		// An exact id also finds a subagent, and a session that has left Temporal's lists.
		if info, err := c.client.Session(strings.TrimSpace(filter.Words)).Info(c.ctx); err == nil && c.reaches(info) && (filter.Owner == "" || names.SamePerson(filter.Owner, info.Owner)) {
			sessions = append(sessions, info)
		}
	}
	listed.Items, listed.Next = append(listed.Items, sessions...), next
	return listed.page, err
}

func (c *call) filter() (starter.ListOptions, error) {
	filter := starter.ListOptions{
		Agent: c.query.Get(agentParameter.Name), Status: agents.SessionStatus(c.query.Get(statusParameter.Name)),
		Owner: c.query.Get(ownerParameter.Name), Approver: c.query.Get(approverParameter.Name),
		Standing: agents.Standing(c.query.Get(standingParameter.Name)), Words: c.query.Get(wordsParameter.Name),
		ByActivity: c.query.Get(orderParameter.Name) == "activity", RootsOnly: c.query.Get(subagentsParameter.Name) == "false",
	}
	if !slices.Contains([]string{"", "activity"}, c.query.Get(orderParameter.Name)) || !slices.Contains([]string{"", "true", "false"}, c.query.Get(subagentsParameter.Name)) {
		return filter, invalid.because("order must be activity, and subagents true or false")
	}
	if cmp.Or(filter.Owner, filter.Approver) != "" && !c.who.has(RoleOperator) {
		return filter, forbidden.because("only an operator may list by owner or approver")
	}
	return filter, nil
}

func (c *call) getSession() (*agents.SessionInfo, error) { return c.info, nil }

func (c *call) cancelSession() (*agents.SessionInfo, error) {
	if err := c.session.Cancel(c.ctx, nil); err != nil {
		return nil, err
	}
	return c.session.Info(c.ctx)
}

func (c *call) eraseSession() (nothing, error) {
	return nothing{}, c.client.Session(c.r.PathValue("session")).Erase(c.ctx)
}

type newFork struct {
	TurnID string `json:"turn_id,omitempty" jsonschema:"The last turn to copy. By default, the last that ended."`
	Title  string `json:"title,omitempty"`
	ID     string `json:"id,omitempty" jsonschema:"For operators."`
}

func (c *call) forkSession(in newFork) (*agents.SessionInfo, error) {
	if in.ID != "" && !c.who.has(RoleOperator) {
		return nil, forbidden.because("only an operator may set id")
	}
	if err := c.mayStart(c.info.Agent); err != nil {
		return nil, err
	}
	c.meterLoads()
	fork, err := c.session.Fork(c.ctx, in.TurnID, &starter.ForkOptions{ID: in.ID, Title: in.Title, IdempotencyKey: c.ownKey()})
	if err != nil {
		return nil, err
	}
	return fork.Info(c.ctx)
}

// listSubagents pages by session id.
func (c *call) listSubagents() (page[*agents.SessionInfo], error) {
	listed, err := newPager[*agents.SessionInfo](c)
	if err != nil {
		return listed.page, err
	}
	children, err := c.session.Subagents(c.ctx)
	if err != nil {
		return listed.page, err
	}
	after := slices.IndexFunc(children, func(child *starter.Session) bool { return child.ID() == string(c.after()) })
	if after < 0 && c.after() != "" {
		return listed.page, fmt.Errorf("%w: %.80q is not the next of a page of this list", agents.ErrInvalidCursor, c.after())
	}
	for _, child := range children[after+1:] {
		info, err := child.Info(c.ctx)
		if errors.Is(err, agents.ErrSessionNotFound) {
			continue // its start was refused
		} else if err != nil {
			return listed.page, err
		}
		if added, err := listed.add(info, info.ID); !added {
			return listed.page, err
		}
	}
	return listed.page, nil
}
