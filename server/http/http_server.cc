#include "server/http/http_server.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

// Boost 1.74 uses std::exchange without including this.
#include <utility>

#include <atomic>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <list>
#include <optional>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "pools/mutex.h"
#include "server/http/tls_context.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;
namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr size_t kMostConnections = 256;
constexpr uint32_t kMostHeadBytes = 32 << 10;  // A browser sends every cookie of the host.
constexpr size_t kSmallRead = 4 << 10;
constexpr size_t kLargeRead = 64 << 10;
constexpr char kTlsHandshakeByte = 0x16;
constexpr Duration kExchangeTimeout = 90s;      // Longer than a usual scrape interval.
constexpr Duration kLongestPauseInABody = 10s;  // Its memory is set aside meanwhile.
constexpr Duration kHangUpCheckInterval = 100ms;
constexpr Duration kLongestLinger = 2s;
constexpr Duration kAcceptRetry = 100ms;
constexpr Duration kTimeToTakeReplies = 500ms;

class Connection;

// Lets other threads reach the server's, for as long as there is one.
struct Mailbox {
  Mutex mutex;
  asio::io_context* io ABSL_GUARDED_BY(mutex) = nullptr;
};

struct Commons {
  asio::ssl::context& CurrentTls() {
    const std::shared_ptr<const Certificates> files = service.certificates();
    if (std::exchange(tls_files, files) != files)
      tls.emplace(NewTlsContext(*files, service.require_client_cert));
    return *tls;  // NOLINT(bugprone-unchecked-optional-access)
  }

  HttpServer::Service service;
  std::list<Connection*> by_last_use;
  std::list<Connection*> in_exchange;
  std::atomic<int> replies_owed = 0;
  std::shared_ptr<Mailbox> mailbox = std::make_shared<Mailbox>();
  std::shared_ptr<const Certificates> tls_files;
  std::optional<asio::ssl::context> tls;
};

std::string Head(const Page& page, bool keep_alive) {
  const auto reason = http::obsolete_reason(http::int_to_status(page.status));
  std::string head = absl::StrCat(
      "HTTP/1.1 ", page.status, " ", std::string(reason), "\r\nContent-Type: ", page.content_type,
      "\r\nContent-Length: ", page.body.size(), keep_alive ? "\r\n" : "\r\nConnection: close\r\n",
      "X-Content-Type-Options: nosniff\r\nCross-Origin-Resource-Policy: same-origin\r\n");
  for (const auto& [name, value] : page.headers) absl::StrAppend(&head, name, ": ", value, "\r\n");
  return head + "\r\n";
}

// Lives for as long as it has a read, a write or an exchange outstanding.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, Commons& commons)
      : socket_(std::move(socket)),
        timer_(socket_.get_executor()),
        commons_(commons),
        list_(&commons.by_last_use),
        place_(list_->insert(list_->end(), this)) {
    error_code ignored;
    const tcp::endpoint peer = socket_.remote_endpoint(ignored);
    const std::string ip = peer.address().to_string();
    peer_ = absl::StrCat(peer.address().is_v4() ? "ipv4:" + ip : "ipv6:%5B" + ip + "%5D", ":",
                         peer.port());
  }
  ~Connection() {
    list_->erase(place_);
    SettleDebt();
  }

  void Start() {
    if (!commons_.service.certificates) return AwaitRequest();
    CloseIn(kExchangeTimeout);
    socket_.async_receive(asio::buffer(&first_byte_, 1), tcp::socket::message_peek,
                          Then(&Connection::OnFirstByte));
  }

  void Close() {
    error_code ignored;
    socket_.close(ignored);
    MoveTo(commons_.by_last_use);
  }

 private:
  using Completion = std::function<void(error_code, size_t)>;

  // One type for all, since Asio compiles its TLS code anew for each.
  Completion Then(void (Connection::*next)(size_t)) {
    return [self = shared_from_this(), next](error_code error, size_t bytes) {
      if (!error && self->socket_.is_open()) ((*self).*next)(bytes);
    };
  }
  void Read(size_t most, void (Connection::*next)(size_t)) {
    const asio::mutable_buffer room = input_.prepare(most);
    tls_ ? tls_->async_read_some(room, Then(next)) : socket_.async_read_some(room, Then(next));
  }
  void Write(std::string bytes, void (Connection::*next)(size_t)) {
    output_ = std::move(bytes);
    const asio::const_buffer all = asio::buffer(output_);
    tls_ ? asio::async_write(*tls_, all, Then(next)) : asio::async_write(socket_, all, Then(next));
  }
  void MoveTo(std::list<Connection*>& list) {
    list.splice(list.end(), *list_, place_);
    list_ = &list;
  }
  void CloseIn(Duration time) {
    MoveTo(commons_.by_last_use);
    timer_.expires_after(time);
    timer_.async_wait([weak = weak_from_this()](error_code cancelled) {
      if (const auto self = weak.lock(); self && !cancelled) self->Close();
    });
  }
  void SettleDebt() {
    if (std::exchange(owes_reply_, false)) --commons_.replies_owed;
  }

  void OnFirstByte(size_t /*bytes*/) {
    if (first_byte_ != kTlsHandshakeByte) return AwaitRequest();
    tls_.emplace(socket_, commons_.CurrentTls())
        .async_handshake(asio::ssl::stream_base::server,
                         [self = shared_from_this()](error_code error) {
                           if (!error) self->AwaitRequest();
                         });
  }

  void AwaitRequest() {
    CloseIn(kExchangeTimeout);
    request_deadline_ = SteadyNow() + kExchangeTimeout;
    parser_.emplace().header_limit(kMostHeadBytes);
    parser_->body_limit(UINT64_MAX);  // An exchange is given only for a size that it accepts.
    is_head_ = keep_alive_ = false;
    OnRead(0);
  }

  void OnRead(size_t bytes) {
    input_.commit(bytes);
    error_code error;
    if (input_.size() > 0) input_.consume(parser_->put(input_.data(), error));
    if (error && error != http::error::need_more)
      return Send({400, "bad request: " + error.message() + "\n"});
    if (!parser_->is_header_done()) return Read(kSmallRead, &Connection::OnRead);
    if (exchange_ == nullptr) return OnHead();
    if (parser_->is_done()) return StartExchange();
    CloseIn(std::min(kLongestPauseInABody, request_deadline_ - SteadyNow()));
    Read(kLargeRead, &Connection::OnRead);
  }

  void OnHead() {
    const auto& head = parser_->get();
    HttpRequest request{.method = std::string(head.method_string()),
                        .path = std::string(head.target().substr(0, head.target().find('?'))),
                        .peer = peer_,
                        .is_encrypted = tls_.has_value()};
    for (const auto& field : head) {
      request.headers[absl::AsciiStrToLower(std::string(field.name_string()))] =
          std::string(field.value());
    }
    if (!parser_->chunked()) request.body_size = parser_->content_length().value_or(0);
    if (tls_) request.certificate_names = ClientNames(tls_->native_handle());
    is_head_ = head.method() == http::verb::head;
    keep_alive_ = head.keep_alive() && head.version() > 10;
    const bool awaits_consent =
        absl::EqualsIgnoreCase(request.Header("expect").value_or(""), "100-continue");

    HttpAnswer answer = commons_.service.answer(std::move(request));
    if (Page* page = std::get_if<Page>(&answer)) return Send(std::move(*page));
    exchange_ = std::get<std::shared_ptr<HttpExchange>>(answer);
    request_deadline_ = SteadyNow() + kExchangeTimeout;
    if (parser_->is_done()) return StartExchange();
    awaits_consent ? Write("HTTP/1.1 100 Continue\r\n\r\n", &Connection::OnConsented) : OnRead(0);
  }
  void OnConsented(size_t /*bytes*/) { OnRead(0); }

  void StartExchange() {
    MoveTo(commons_.in_exchange);
    owes_reply_ = true;
    ++commons_.replies_owed;
    WatchForHangUp();
    exchange_->Start(std::move(parser_->get().body()),
                     [mailbox = commons_.mailbox, weak = weak_from_this()](Page page) {
                       MutexLock lock(mailbox->mutex);
                       if (mailbox->io == nullptr) return;
                       asio::post(*mailbox->io, [weak, page = std::move(page)]() mutable {
                         if (const auto self = weak.lock()) self->Send(std::move(page));
                       });
                     });
  }

  void WatchForHangUp() {
    timer_.expires_after(kHangUpCheckInterval);
    timer_.async_wait([self = shared_from_this()](error_code cancelled) {
      if (cancelled || self->list_ != &self->commons_.in_exchange) return;
      pollfd socket{self->socket_.native_handle(), POLLRDHUP, 0};
      poll(&socket, 1, 0) > 0 ? self->exchange_->Cancel() : self->WatchForHangUp();
    });
  }

  void Send(Page page) {
    CloseIn(kExchangeTimeout);
    exchange_.reset();
    keep_alive_ = keep_alive_ && parser_->is_done();
    std::string bytes = Head(page, keep_alive_);
    if (!is_head_) bytes += std::exchange(page.body, {});
    Write(std::move(bytes), &Connection::OnSent);
  }

  void OnSent(size_t /*bytes*/) {
    std::string().swap(output_);
    SettleDebt();
    if (keep_alive_) return AwaitRequest();
    // To close with a body unread would reset the connection, and the client might miss the answer.
    error_code ignored;
    socket_.shutdown(tcp::socket::shutdown_send, ignored);
    CloseIn(kLongestLinger);
    Discard(0);
  }
  void Discard(size_t /*bytes*/) {
    socket_.async_read_some(input_.prepare(kLargeRead), Then(&Connection::Discard));
  }

  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  asio::steady_timer timer_;
  Commons& commons_;
  std::list<Connection*>* list_;
  const std::list<Connection*>::iterator place_;
  std::string peer_;
  char first_byte_ = 0;
  boost::beast::flat_buffer input_;
  std::string output_;
  // Of the request in hand.
  std::optional<http::request_parser<http::string_body>> parser_;
  std::shared_ptr<HttpExchange> exchange_;
  TimePoint request_deadline_;
  bool is_head_ = false;
  bool keep_alive_ = false;
  bool owes_reply_ = false;
};

class BeastServer final : public HttpServer {
 public:
  explicit BeastServer(Address address)
      : address_(std::move(address)),
        acceptor_(io_, tcp::endpoint(asio::ip::make_address(address_.ip), address_.port)) {
    address_.port = acceptor_.local_endpoint().port();
  }

  void Start(Service service) override {
    commons_.service = std::move(service);
    SetMailbox(&io_);
    Accept();
    thread_ = std::thread([this] { io_.run(); });
    pthread_setname_np(thread_.native_handle(), "http");
  }

  ~BeastServer() override {
    for (Duration waited{}; !RepliesAreOut() && waited < kTimeToTakeReplies; waited += 1ms) {
      std::this_thread::sleep_for(1ms);
    }
    SetMailbox(nullptr);
    io_.stop();
    if (thread_.joinable()) thread_.join();
  }

  const Address& address() const override { return address_; }
  bool RepliesAreOut() const override { return commons_.replies_owed == 0; }

 private:
  void SetMailbox(asio::io_context* io) const {
    MutexLock lock(commons_.mailbox->mutex);
    commons_.mailbox->io = io;
  }

  void Accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (error) {  // Out of descriptors, most likely.
        if (!commons_.by_last_use.empty()) commons_.by_last_use.front()->Close();
        pause_.expires_after(kAcceptRetry);
        return pause_.async_wait([this](error_code) { Accept(); });
      }
      if (commons_.by_last_use.size() >= most_connections_) commons_.by_last_use.front()->Close();
      socket.set_option(tcp::no_delay(true), error);
      std::make_shared<Connection>(std::move(socket), commons_)->Start();
      Accept();
    });
  }

  const size_t most_connections_ = std::min<size_t>(kMostConnections, sysconf(_SC_OPEN_MAX) / 8);
  Address address_;
  Commons commons_;
  asio::io_context io_{1};
  tcp::acceptor acceptor_;
  asio::steady_timer pause_{io_};
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Open(const Address& address) {
  try {
    return std::make_unique<BeastServer>(address);
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(absl::StrCat("cannot listen for HTTP on ", address.ToString(),
                                               ": ", error.code().message(),
                                               "; choose another with --http"));
  }
}

}  // namespace sluice
