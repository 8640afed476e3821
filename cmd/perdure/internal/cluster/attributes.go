package cluster

import (
	"context"

	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc/codes"

	"github.com/perdure-run/agents/internal/host/target"
)

// A survey compares a namespace's search attributes with those that it needs.
type survey struct {
	// mistyped holds the types that the server has.
	missing, mistyped target.Attributes
	// refused says that the operator API is closed, as on Temporal Cloud. The types are then unknown.
	refused bool
}

func (v *visit) surveyAttributes(ctx context.Context) (survey, error) {
	listed, err := v.temporal.OperatorService().ListSearchAttributes(ctx, &operatorservice.ListSearchAttributesRequest{Namespace: v.namespace})
	s := survey{missing: target.Attributes{}, mistyped: target.Attributes{}, refused: isRefused(err)}
	if err != nil && !s.refused {
		return s, err
	}
	for name, want := range target.SearchAttributes() {
		got, present := listed.GetCustomAttributes()[name]
		if s.refused {
			err := v.tryAttribute(ctx, name)
			if err != nil && code(err) != codes.InvalidArgument {
				return s, err
			}
			got, present = want, err == nil
		}
		if !present {
			s.missing[name] = want
		} else if got != want {
			s.mistyped[name] = got
		}
	}
	return s, nil
}

func (v *visit) tryAttribute(ctx context.Context, name string) error {
	return v.tryQuery(ctx, name+" IS NOT NULL")
}

func (v *visit) tryQuery(ctx context.Context, query string) error {
	_, err := v.temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: query, PageSize: 1})
	return err
}

func (s survey) finding() Finding {
	switch {
	case len(s.mistyped) > 0:
		return found(Failed, "of the wrong type: %s", s.mistyped).
			mend("Remove each with `temporal operator search-attribute remove --name NAME`, then run `perdure setup`. It registers %s.", target.SearchAttributes())
	case len(s.missing) > 0 && s.refused:
		return found(Failed, "missing, and the server refuses its operator API to this client: %s", s.missing).
			mend("Have an administrator add them to the namespace with these types (on Temporal Cloud, in its UI or with tcld).")
	case len(s.missing) > 0:
		return found(Failed, "missing: %s", s.missing).mend("Run `perdure setup`.")
	case s.refused:
		return found(OK, "all %d exist; their types are unchecked, as the server refuses its operator API", len(target.SearchAttributes()))
	}
	return found(OK, "all %d exist, with the right types", len(target.SearchAttributes()))
}

func (v *visit) checkAttributes(ctx context.Context) Finding {
	s, err := v.surveyAttributes(ctx)
	if err != nil {
		return unanswered("cannot list them", err)
	}
	return s.finding()
}

func (v *visit) setUpAttributes(ctx context.Context) Finding {
	s, err := v.surveyAttributes(ctx)
	if err != nil {
		return unanswered("cannot list them", err)
	}
	if len(s.missing) == 0 || len(s.mistyped) > 0 {
		return s.finding()
	}
	_, err = v.temporal.OperatorService().AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{Namespace: v.namespace, SearchAttributes: s.missing})
	switch {
	case isRefused(err):
		s.refused = true
		return s.finding()
	case code(err) == codes.InvalidArgument:
		return found(Failed, "cannot add %s: %v", s.missing, err).mend("Remove search attributes that are not in use, or give Perdure a namespace of its own.")
	case err != nil:
		return unanswered("cannot add "+s.missing.String(), err)
	}
	for name := range s.missing {
		if err := settle(ctx, func() error { return v.tryAttribute(ctx, name) }); err != nil {
			return unanswered("added "+name+", but it is not usable yet", err)
		}
	}
	return found(Changed, "added %s", s.missing)
}
