package feed

// Relation is one way in which a user can stand to another.
type Relation string

// The relations, named as their tables are.
const (
	Follows Relation = "follows"
	Mutes   Relation = "mutes"
	Blocks  Relation = "blocks"
)

// UserList names one side of a user's relation, such as whom ada mutes or who follows ada.
type UserList struct {
	User     UserID
	Relation Relation
	Incoming bool // those who stand in the relation to User, such as followers
}

// User is a user who has not been erased.
type User struct {
	Key UserKey
	ID  UserID
}
