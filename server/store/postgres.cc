#include "server/store/postgres.h"

#include <endian.h>
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace sluice {
namespace {

constexpr Oid kBytesType = 17;
constexpr Oid kNumberType = 20;
constexpr Oid kBytesArrayType = 1001;
constexpr Oid kNumberArrayType = 1016;
constexpr int kBinary = 1;
constexpr int kDeadlineCheckMilliseconds = 100;
constexpr size_t kLongestCause = 600;

// libpq gives no code for a failure to connect. One that is worded otherwise counts as an outage.
constexpr std::array kLastingRefusals = {
    "authentication failed", "no password supplied", "does not exist", "pg_hba.conf",
    "certificate",           "does not support SSL", "value: \""};
constexpr absl::string_view kNoPrivilege = "42501";
constexpr absl::string_view kNoSchema = "3F000";

void AppendBigEndian(std::string& bytes, uint64_t number, size_t size) {
  number = htobe64(number);
  bytes.append(reinterpret_cast<const char*>(&number) + sizeof(number) - size, size);
}

std::string Describe(absl::string_view cause) {
  std::string text = absl::StrReplaceAll(cause, {{"\n\t", ". "}});
  std::replace_if(text.begin(), text.end(), absl::ascii_isspace, ' ');
  absl::RemoveExtraAsciiWhitespace(&text);
  return "PostgreSQL: " + CleanText(text, kLongestCause);
}

absl::Status ErrorOf(const PGresult* result) {
  const char* primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  const std::string cause = Describe(primary != nullptr ? primary : PQresultErrorMessage(result));
  const absl::string_view code =
      absl::NullSafeStringView(PQresultErrorField(result, PG_DIAG_SQLSTATE));
  if (code == kNoSchema)
    return absl::FailedPreconditionError(cause + "; create the one that search_path names");
  return code == kNoPrivilege ? absl::FailedPreconditionError(cause)
                              : absl::UnavailableError(cause);
}

// An empty value is passed over, so that libpq looks in the environment.
const char* UnlessSet(const char* variable, const char* value) {
  return std::getenv(variable) == nullptr ? value : "";  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace

Parameter::Parameter(int64_t number) : type_(kNumberType) { AppendBigEndian(bytes_, number, 8); }

Parameter::Parameter(std::string bytes) : type_(kBytesType), bytes_(std::move(bytes)) {}

// One dimension, no nulls, the type of the elements, their number, and the first index.
Parameter::Parameter(bool of_bytes, size_t size)
    : type_(of_bytes ? kBytesArrayType : kNumberArrayType) {
  for (const size_t word :
       std::array<size_t, 5>{1, 0, of_bytes ? kBytesType : kNumberType, size, 1}) {
    AppendBigEndian(bytes_, word, 4);
  }
}

void Parameter::Add(int64_t number) {
  AppendBigEndian(bytes_, 8, 4);
  AppendBigEndian(bytes_, number, 8);
}

void Parameter::Add(absl::string_view bytes) {
  AppendBigEndian(bytes_, bytes.size(), 4);
  bytes_.append(bytes.data(), bytes.size());
}

absl::string_view Postgres::Row::Bytes(int column) const {
  return {PQgetvalue(result_.get(), index_, column),
          static_cast<size_t>(PQgetlength(result_.get(), index_, column))};
}

int64_t Postgres::Row::Integer(int column) const {
  const absl::string_view bytes = Bytes(column);
  uint64_t number = !bytes.empty() && (bytes.front() & 0x80) != 0 ? ~uint64_t{0} : 0;
  for (const char byte : bytes) number = number << 8 | static_cast<uint8_t>(byte);
  return static_cast<int64_t>(number);
}

absl::StatusOr<std::unique_ptr<Postgres>> Postgres::Open(const std::string& url, Duration patience,
                                                         const std::atomic<TimePoint>& deadline) {
  // The URL comes last, and so overrides these.
  const auto keys = std::to_array<const char*>(
      {"fallback_application_name", "connect_timeout", "target_session_attrs", "dbname", nullptr});
  const auto values = std::to_array<const char*>({"sluice", UnlessSet("PGCONNECT_TIMEOUT", "3"),
                                                  UnlessSet("PGTARGETSESSIONATTRS", "read-write"),
                                                  url.c_str(), nullptr});
  pg_conn* connection = PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1);
  std::unique_ptr<Postgres> database(new Postgres(connection, patience, deadline));
  if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, 1) != 0 ||
      PQenterPipelineMode(connection) == 0) {
    const std::string cause = Describe(PQerrorMessage(connection));
    const bool lasts = std::any_of(kLastingRefusals.begin(), kLastingRefusals.end(),
                                   [&](auto* words) { return absl::StrContains(cause, words); });
    return lasts ? absl::FailedPreconditionError(cause) : absl::UnavailableError(cause);
  }
  PQsetNoticeProcessor(
      connection, [](void*, const char*) {}, nullptr);
  return database;
}

Postgres::~Postgres() { PQfinish(connection_); }

absl::Status Postgres::Fail(absl::string_view cause) {
  if (failure_.ok()) failure_ = absl::UnavailableError(Describe(cause));
  PQfinish(std::exchange(connection_, nullptr));
  return failure_;
}

bool Postgres::IsOpen() {
  pollfd socket{PQsocket(connection_), POLLRDHUP, 0};
  return failure_.ok() && poll(&socket, 1, 0) == 0;
}

void Postgres::Send(const char* sql, const std::vector<Parameter>& parameters) {
  if (std::exchange(must_begin_, false)) Send("BEGIN");
  if (!failure_.ok()) return;
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> sizes;
  for (const Parameter& parameter : parameters) {
    types.push_back(parameter.type_);
    values.push_back(parameter.bytes_.data());
    sizes.push_back(static_cast<int>(parameter.bytes_.size()));
  }
  const int count = static_cast<int>(parameters.size());
  const std::vector<int> formats(count, kBinary);
  const auto [statement, is_new] =
      statements_.try_emplace(sql, absl::StrCat("s", statements_.size()));
  const char* name = statement->second.c_str();
  if ((is_new && PQsendPrepare(connection_, name, sql, count, types.data()) == 0) ||
      PQsendQueryPrepared(connection_, name, count, values.data(), sizes.data(), formats.data(),
                          kBinary) == 0) {
    Fail(PQerrorMessage(connection_)).IgnoreError();
  }
}

// Null between the results of two statements.
absl::StatusOr<std::shared_ptr<pg_result>> Postgres::NextResult() {
  for (TimePoint heard = SteadyNow(); PQisBusy(connection_) != 0;) {
    const int unsent = PQflush(connection_);
    if (unsent < 0) return Fail(PQerrorMessage(connection_));
    if (PQisBusy(connection_) == 0) break;  // Flushing reads too.
    pollfd socket{PQsocket(connection_), static_cast<int16_t>(POLLIN | (unsent > 0 ? POLLOUT : 0)),
                  0};
    const bool ready = poll(&socket, 1, kDeadlineCheckMilliseconds) > 0;
    const TimePoint now = SteadyNow();
    if (ready) {
      heard = now;
      if (PQconsumeInput(connection_) == 0) return Fail(PQerrorMessage(connection_));
    } else if (now - heard > patience_) {
      return Fail("the server has been silent for " + FormatDuration(patience_));
    } else if (now > deadline_.load()) {
      return Fail("there is no more time to wait for the server");
    }
  }
  return std::shared_ptr<pg_result>(PQgetResult(connection_), PQclear);
}

absl::StatusOr<Postgres::Rows> Postgres::Query(const char* sql,
                                               const std::vector<Parameter>& parameters) {
  Send(sql, parameters);
  if (!failure_.ok() || PQpipelineSync(connection_) == 0) return Fail(PQerrorMessage(connection_));
  std::shared_ptr<pg_result> last;
  while (true) {
    SLUICE_ASSIGN_OR_RETURN(result, NextResult());
    if (result == nullptr) {
      if (PQstatus(connection_) != CONNECTION_OK) return Fail(PQerrorMessage(connection_));
      continue;
    }
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_PIPELINE_SYNC) break;
    if (status == PGRES_FATAL_ERROR) {
      const char* severity = PQresultErrorField(result.get(), PG_DIAG_SEVERITY_NONLOCALIZED);
      was_refused_ = absl::NullSafeStringView(severity) == "ERROR";
      failure_ = ErrorOf(result.get());
      return Fail("");
    }
    last = std::move(result);
  }
  Rows rows;
  rows.reserve(PQntuples(last.get()));
  for (int index = 0; index < PQntuples(last.get()); ++index) rows.emplace_back(last, index);
  return rows;
}

absl::StatusOr<int64_t> Postgres::Integer(const char* sql,
                                          const std::vector<Parameter>& parameters) {
  SLUICE_ASSIGN_OR_RETURN(rows, Query(sql, parameters));
  return rows.empty() ? 0 : rows.front().Integer(0);
}

absl::Status Postgres::Transaction(absl::FunctionRef<absl::Status()> work) {
  must_begin_ = true;
  absl::Status status = work();
  if (std::exchange(must_begin_, false)) return status;  // There was no statement.
  if (!status.ok()) return Fail(status.message()).IgnoreError(), status;
  if (!failure_.ok()) return failure_;
  status = Query("COMMIT").status();
  return status.ok() || was_refused_ ? status : absl::UnknownError(status.message());
}

}  // namespace sluice
