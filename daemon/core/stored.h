#pragma once

#include <set>
#include <utility>

namespace barlease::core {

// A record that the journal mirrors. `row->field` reads it, and only Edit can change it. Creating,
// editing and destroying the record each mark it for the journal, so no writer has to remember to.
template <class Record>
class Stored {
 public:
  using Marks = std::set<decltype(Record::id)>;

  Stored(Record record, Marks& marks) : record_(std::move(record)), marks_(marks) { Edit(); }
  Stored(const Stored&) = delete;
  Stored& operator=(const Stored&) = delete;
  ~Stored() { marks_.insert(record_.id); }

  const Record* operator->() const { return &record_; }
  const Record& operator*() const { return record_; }

  // Do not keep the reference. The mark lasts only until the broker's lock is let go.
  Record& Edit() {
    marks_.insert(record_.id);
    return record_;
  }

 private:
  Record record_;
  Marks& marks_;
};

}  // namespace barlease::core
