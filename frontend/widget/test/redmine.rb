# Makes a new Redmine with one private project, and serves it on a free port of loopback.
# One process does it all, since Rails takes seconds to start.
require "./config/environment"
require "rack/handler/webrick"

ActiveRecord::Migration.verbose = false
ActiveRecord::Base.transaction { ActiveRecord::Base.connection.migration_context.migrate }
ActiveRecord::Base.descendants.each(&:reset_column_information)
Redmine::DefaultData::Loader.load("en")
User.find_by!(login: "admin").update!(password: ENV.fetch("PASSWORD"), must_change_passwd: false)
Project.create!(name: "Linker", identifier: "linker", is_public: false)
Setting.ui_theme = "elfwright"

# One request at a time: a browser uploads its files together, and SQLite refuses the second of two writers.
Rack::Handler::WEBrick.run(Rack::Lock.new(Rails.application), Host: "127.0.0.1", Port: 0, AccessLog: []) do |server|
  warn "listening on port #{server.config[:Port]}"
end
