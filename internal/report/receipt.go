package report

import "context"

// Receipt carries the summary that ends a run from eval to the command line,
// which would otherwise read every row again. It travels in the context, since
// eval's public result cannot hold an internal type.
type Receipt struct {
	// Summary is nil if the run stopped early.
	Summary *Summary
}

type receiptKey struct{}

// WithReceipt returns a context under which [FillReceipt] fills the receipt.
func WithReceipt(ctx context.Context, receipt *Receipt) context.Context {
	return context.WithValue(ctx, receiptKey{}, receipt)
}

// FillReceipt hands over a summary, if the context asks for one.
func FillReceipt(ctx context.Context, summary Summary) {
	if receipt, ok := ctx.Value(receiptKey{}).(*Receipt); ok {
		receipt.Summary = &summary
	}
}
