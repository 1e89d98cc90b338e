package validate

import "github.com/davit-deploy/davit/pkg/plan"

// Rejections fails if a plan's notes tell of a write that the server will reject. Applying such a
// plan would leave the app half changed.
func Rejections(notes []plan.Note) error {
	var problems []string
	for _, note := range notes {
		if note.Rejects() {
			problems = append(problems, note.Text)
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return &Error{
		Summary:  "Nothing was changed, because the server would reject a part of the plan",
		Problems: problems,
		Advice:   "To apply the rest all the same, pass --exit-early-on-apply-error=false.",
	}
}
