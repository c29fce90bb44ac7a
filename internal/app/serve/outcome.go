package serve

import (
	"context"
	"errors"
	"net/http"

	"google.golang.org/grpc/codes"

	"github.com/amber/amber/internal/app/serve/models"
	"github.com/amber/amber/internal/app/serve/queue"
	"github.com/amber/amber/vm"
)

var (
	errMalformed    = errors.New("bad request")
	errTooLarge     = errors.New("the request is too large")
	errUnauthorized = errors.New("expected the server's token, as Authorization: Bearer TOKEN")
)

// outcome is how a request ended, for the metrics, HTTP and gRPC.
type outcome struct {
	label  string
	status int
	code   codes.Code
}

// statusClientGone is what proxies log for a client that has stopped waiting.
const statusClientGone = 499

var (
	succeeded = outcome{"ok", http.StatusOK, codes.OK}
	invalid   = outcome{"invalid", http.StatusBadRequest, codes.InvalidArgument}
	failed    = outcome{"failed", http.StatusInternalServerError, codes.Internal}

	outcomes = []struct {
		cause error
		outcome
	}{
		{vm.ErrInternal, failed},
		{errMalformed, invalid},
		{vm.ErrSignature, invalid},
		{errTooLarge, outcome{"too_large", http.StatusRequestEntityTooLarge, codes.ResourceExhausted}},
		{errUnauthorized, outcome{"unauthorized", http.StatusUnauthorized, codes.Unauthenticated}},
		{models.ErrNotFound, outcome{"not_found", http.StatusNotFound, codes.NotFound}},
		{models.ErrNotReady, outcome{"not_ready", http.StatusServiceUnavailable, codes.Unavailable}},
		{queue.ErrBusy, outcome{"shed", http.StatusTooManyRequests, codes.ResourceExhausted}},
		{vm.ErrMemoryLimit, outcome{"out_of_memory", http.StatusTooManyRequests, codes.ResourceExhausted}},
		{context.DeadlineExceeded, outcome{"deadline", http.StatusGatewayTimeout, codes.DeadlineExceeded}},
		{context.Canceled, outcome{"cancelled", statusClientGone, codes.Canceled}},
	}
)

func outcomeOf(err error) outcome {
	if err == nil {
		return succeeded
	}
	for _, o := range outcomes {
		if errors.Is(err, o.cause) {
			return o.outcome
		}
	}
	if errors.As(err, new(*vm.Trap)) { // such as a token that is out of range
		return invalid
	}
	return failed
}

// messageOf returns what the client is told. A failure's details, such as a stack, are for the log.
func messageOf(err error) string {
	if outcomeOf(err) == failed {
		return "the server failed; its log says why"
	}
	return err.Error()
}
