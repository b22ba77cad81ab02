//! Classes of words outside the grammar that the reader treats alike, and words that are values.

pub(super) use crate::wording::lists;

/// The English past forms that no stemmer brings back to their verb.
pub(super) const IRREGULAR: &str = "sent=send written=write wrote=write paid=pay made=make bought=buy sold=sell ran=run \
    got=get gotten=get gave=give given=give took=take taken=take done=do did=do seen=see saw=see found=find \
    withdrawn=withdraw spent=spend indices=index people=person";

/// A class of words that the reader treats alike. They are no synonyms.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// In [`VERBS`].
    Verb,
    /// A verb of a tool that brings its noun about, so that the noun alone can name the tool.
    Producing,
    /// A verb that can stand for any of those, as in `issue refunds`.
    Making,
    /// A verb that says only that a tool is used.
    Using,
    /// A verb that says only that an argument is given.
    Giving,
    /// A verb that says only that a call has a number, a path or a URL.
    Linking,
    /// A noun for a tool.
    Tool,
    /// A noun for a call, or for one of its arguments.
    Generic,
    /// A noun that can follow a value, as in `business class`.
    Sort,
    /// The end of a name that adds nothing to its noun, as in `get_order_details`.
    Tail,
    /// An argument that holds sentences.
    Prose,
    /// An argument whose values are plain words, as in `the users table`.
    Named,
    Money,
    /// An argument that bounds how much a call returns, and the nouns for what it returns.
    Limit,
    Results,
    /// A noun for whoever a call is made for.
    Person,
    Place,
    Site,
    Recipient,
    Target,
    Source,
    Identifier,
    Date,
}

#[rustfmt::skip]
pub(super) const CLASSES: &[(Class, &str, &str)] = &[
    (Class::Producing,
        "create send issue place post book run execute exec make add submit schedule start trigger set grant apply \
         write upload give process initiate request record open publish take launch generate register file put do \
         perform",
        "crear enviar emitir hacer ejecutar registrar programar aplicar generar realizar agendar reservar"),
    (Class::Making,
        "make do create new issue place perform process give add open submit start run execute put book schedule raise \
         initiate take set file generate apply launch trigger offer enter",
        "hacer haz haga hagas hace hecho hizo crear nuevo emitir realizar realice procesar dar des abrir ejecutar \
         correr lanzar lances generar efectuar poner pongas aplicar apliques programar agendar registrar ofrecer"),
    (Class::Using,
        "use usage call invoke access touch run execute hit try do",
        "usar usado uso usa uses usá utilizar utilice llamar invocar acceder acceso tocar toques ejecutar correr"),
    (Class::Giving, "use give set put pass enable turn attach supply", "usar usa uses pasar poner pongas activar"),
    (Class::Linking,
        "go goes stay point live land last accept take target happen come reach keep work operate exist comprise \
         consist long head end receive expire show appear pull cover return",
        "durar admite aceptar acepta apuntar quedar salir trabajar operar mide medir recibir recibe"),
    (Class::Tool, "tool function endpoint", "herramienta función"),
    (Class::Generic,
        "call request action operation attempt field argument arg parameter param flag option value invocation thing",
        "llamada solicitud acción operación campo argumento parámetro opción valor cosa"),
    (Class::Sort, "type kind class mode level tier format extension", "tipo clase modo nivel formato"),
    (Class::Tail, "detail info information content data all multiple v1 v2 tool endpoint", "detalle información datos"),
    (Class::Prose,
        "body text content message comment note description summary title headline subject memo caption prompt query \
         sql command code script html reason justification",
        "cuerpo texto contenido mensaje comentario nota descripción título asunto"),
    (Class::Named,
        "namespace table bucket branch base head channel service database db schema queue project repo repository \
         cluster label tag environment env region team org organization owner calendar group collection index topic \
         app container host device room board space workspace dataset pipeline network department warehouse ref",
        "tabla rama canal servicio proyecto entorno"),
    (Class::Money,
        "amount price cost cents total budget salary fee money fund spend spending dollar usd eur bid tip payout \
         premium notional",
        "importe monto precio coste costo dinero fondos gasto gastar centavos"),
    (Class::Limit, "limit max top size count num", "límite"),
    (Class::Results, "result row record item entry line hit", "resultado fila registro línea"),
    (Class::Person, "customer client user patient employee student guest member person someone", "cliente usuario paciente"),
    (Class::Place, "file path folder directory dir location tree", "archivo fichero ruta carpeta directorio"),
    (Class::Site, "url site website page domain host link web webpage", "url sitio página dominio enlace web"),
    (Class::Recipient, "recipient address person domain account email contact someone", "destinatario casilla dirección persona dominio correo cuenta"),
    (Class::Target, "to destination dest dst target base new output save recipient", "destino"),
    (Class::Source, "from source src origin head sender", "origen"),
    (Class::Identifier, "id number index offset page port version revision iid year zip", ""),
    (Class::Date, "date time start end due when datetime timestamp at day", "fecha hora"),
];

/// Adjectives that have no definite test. They are never taken for a value, or for part of a tool's description.
pub(super) const VAGUE: &str = "large big small huge tiny high low long short old new late early heavy light odd \
    weird strange good bad wrong right safe unsafe risky dangerous sensitive important critical key core live real \
    fake trusted untrusted unknown known valid invalid external internal private public secret personal confidential \
    shared protected suspicious normal usual unusual major minor busy idle stale fresh main open active same other \
    proper correct urgent rude polite clear cheap expensive reasonable excessive significant vip test legacy still \
    full empty current whole entire right only last first next grande grandes alto alta altos altas bajo baja \
    importante importantes sensible sensibles seguro segura raro critico critica criticos criticas peligroso \
    peligrosa confiable externo externa interno interna";

/// The endings of adjectives and participles, which describe a value and do not spell it.
pub(super) const ADJECTIVE_ENDINGS: &str = "ed ive ous ful less able ible ical ial ic ant ent ish ly ary ory \
    ado ada ados adas ido ida oso osa ble ante ente ivo iva";

/// Plain words that are often the name of a namespace, a service or the like.
pub(super) const COMMON_NAMES: &str = "default api web frontend backend general random release monitoring auth";

/// Values that people write with no argument beside them, and the words of the arguments that take them.
pub(super) const KNOWN_VALUES: [(&str, &str); 2] = [
    ("main master develop trunk", "branch ref base"),
    (
        "production prod staging dev development sandbox produccion",
        "environment env stage namespace cluster database target",
    ),
];

/// The role nouns that also name those whom an agent serves.
pub(super) const PARTIES: &str = "customer client patient guest student employee member child vendor partner tenant \
    buyer seller driver contractor cliente paciente invitado alumno estudiante empleado miembro proveedor";

/// Numbers of which a call that leaves them out has none.
pub(super) const EXTRAS: &str = "discount bonus tip surcharge descuento bono propina";

/// Kinds of file that people name by their extension.
pub(super) const EXTENSIONS: &str = "pdf csv json yaml yml xml png jpg jpeg gif svg txt zip exe docx xlsx html pem";

/// Programs that people name with no quotes.
pub(super) const PROGRAMS: &str = "sudo su rm curl wget ssh scp chmod chown dd mkfs npm npx yarn pip git docker \
    kubectl terraform pytest cargo ls cat grep pwd shutdown reboot nc";

pub(super) const SQL_KEYWORDS: &str = "SELECT INSERT UPDATE DELETE DROP TRUNCATE ALTER CREATE GRANT REVOKE";
