// Package fuzz tests Amber's promises on random and damaged programs. It serves the
// command amber-fuzz, which docs/compatibility.md describes, and may change with any release.
//
// A campaign (internal/campaign) makes cases, which are files, and judges them. The
// harness (internal/harness) feeds them to child processes, and shrinks and keeps those that fail.
package fuzz

import (
	"github.com/amber/amber/fuzz/internal/campaign"
	"github.com/amber/amber/fuzz/internal/harness"
)

type (
	// Campaign makes cases and judges them.
	Campaign = harness.Campaign
	// Options are what all campaigns can be told.
	Options = harness.Options
	// Reader is a reader of files for Sources to damage.
	Reader = campaign.Reader
	// Summary is the result of a run.
	Summary = harness.Summary
)

// ChildFlag names the flag with which Run and Replay start this executable again. It must then call Serve.
const ChildFlag = harness.ChildFlag

var (
	// Decoder returns the campaign that damages artifacts.
	Decoder = campaign.Decoder
	// Sources returns the campaign that damages sources and tensor files.
	Sources = campaign.Sources
	// Compat returns the campaign that gives every writer's files to every reader and runner.
	Compat = campaign.Compat
	// Differential returns the campaign that runs programs in every way that Amber can.
	Differential = campaign.Differential

	// Run runs a campaign.
	Run = harness.Run
	// Replay runs the cases in some files.
	Replay = harness.Replay
	// Serve judges the cases that a parent process sends.
	Serve = harness.Serve
)
