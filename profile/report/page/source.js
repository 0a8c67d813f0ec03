// A function's hot lines and compiled versions, from what listing.c embeds.

class Listings {
  constructor(data) {
    this.data = data;
  }

  // Fills `parent` for the function of that name. `weights` describes the chosen samples:
  //   self    by location, the weight of those that end there
  //   totals  (groupOf, count) => by group, the weight of those with a location of that group
  //   whole   their weight in all
  //   text    (weight) => that weight for people
  show(parent, name, weights) {
    parent.replaceChildren();
  }
}
