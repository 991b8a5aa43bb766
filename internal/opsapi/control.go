package opsapi

import (
	"cmp"
	"context"

	"github.com/eoio/eoio/internal/duration"
	"github.com/eoio/eoio/internal/ops"
)

func (s *Routes) getStatus(ctx context.Context, c call) error {
	if err := c.query().err; err != nil {
		return err
	}
	status, err := c.operator.Status(ctx)
	return answer(c, status, err)
}

type pauseRequest struct {
	justified
	For  string `json:"for"`
	Wait bool   `json:"wait"`
}

type shardAnswers struct {
	Shards []ops.Answer `json:"shards"`
}

func (s *Routes) postPause(ctx context.Context, c call) error {
	request, err := readBody[pauseRequest](c, smallBodyBytes)
	if err = cmp.Or(err, request.checkReason()); err != nil {
		return err
	}
	pause := ops.Pause{Reason: request.Reason, Wait: request.Wait}
	if request.For != "" {
		if pause.For, err = duration.Parse(request.For); err != nil || pause.For <= 0 {
			return badRequest("for is %q: give a length of time such as 15m, or leave it out to pause until resumed", request.For)
		}
	}
	answers, err := c.operator.Pause(ctx, pause)
	return answer(c, shardAnswers{answers}, err)
}

func (s *Routes) postResume(ctx context.Context, c call) error {
	request, err := readBody[justified](c, smallBodyBytes)
	if err = cmp.Or(err, request.checkReason()); err != nil {
		return err
	}
	answers, err := c.operator.Resume(ctx, request.Reason)
	return answer(c, shardAnswers{answers}, err)
}

func (s *Routes) postAcceptGap(ctx context.Context, c call) error {
	request, err := readBody[justified](c, smallBodyBytes)
	if err = cmp.Or(err, request.checkReason()); err != nil {
		return err
	}
	accepted, err := c.operator.AcceptGaps(ctx, request.Reason, false)
	var answers shardAnswers
	for _, gap := range accepted {
		answers.Shards = append(answers.Shards, gap.Answer)
	}
	return answer(c, answers, err)
}
